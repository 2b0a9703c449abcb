"""The pages in a real Chromium; `make test-browser` runs this."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from support import make_reviews

import ordinal_dml as od

MARKUP = "</td></style><img src=x onerror=alert(1)>\"'&amp; ü"
SCREENSHOTS = Path("build/screenshots")


@pytest.fixture(scope="module")
def case():
    X, y = od.datasets.make_clinic(400, random_state=0)
    X = X.rename(columns={"age": f"age{MARKUP}"}, index=lambda label: label + MARKUP)
    X["occupation"] += MARKUP
    y = y.cat.rename_categories(lambda stage: stage + MARKUP)
    model = od.OrdinalCaseClassifier(random_state=0).fit(X[1:], y[1:])
    return model.explain(X[:1].assign(glucose=2000))[0]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=os.environ["CHROMIUM"])


def lightness(color):
    return sum(map(float, re.findall(r"[\d.]+", color)[:3])) / 765


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_is_whole_readable_and_inert(browser, case, scheme, width, tmp_path):
    path = tmp_path / "page.html"
    path.write_text(case.to_html(row_labels=True), encoding="ascii")
    page = browser.new_page(
        color_scheme=scheme, viewport={"width": width, "height": 700}
    )
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    page.screenshot(path=SCREENSHOTS / f"{scheme}_{width}.png", full_page=True)

    assert requests == [path.as_uri()]
    assert page.locator("script, img, link, iframe").count() == 0
    assert (
        page.inner_text("h2")
        == f"Sample {case.label}, predicted stage: {case.prediction}"
    )
    assert "glucose = 2000" in page.inner_text(".warning")
    assert page.evaluate("document.documentElement.scrollWidth") <= width

    style = page.locator(".odml").evaluate("e => ({...getComputedStyle(e)})")
    paper, ink = lightness(style["backgroundColor"]), lightness(style["color"])
    assert (paper - ink if scheme == "light" else ink - paper) > 0.7

    def widths(selector):
        return [each.bounding_box()["width"] for each in page.locator(selector).all()]

    shares, bars = list(case.distribution.values()), widths(".bar span")
    assert [w / sum(bars) for w in bars] == pytest.approx(shares, abs=0.02)
    sizes, bars = (
        sorted(map(abs, case.contributions.values()))[::-1],
        widths(".up, .down"),
    )
    assert bars[1] / bars[0] == pytest.approx(sizes[1] / sizes[0], abs=0.02)
    # Words and signs say what the colours say.
    assert re.search(r"raises \+\d+", page.inner_text(".steps"))
    shown = page.locator(".grid:visible, .card:visible")
    assert shown.count() == (5 if width < 700 else 1)
    for comparable in case.comparables:
        assert f"row {comparable.row_label}" in " ".join(shown.all_inner_texts())


def other_case(kind):
    X, y = od.datasets.make_clinic(400, random_state=0)
    model, groups = od.OrdinalCaseClassifier(random_state=0), None
    if kind == "wide with an interval":
        extra = np.random.default_rng(0).lognormal(9, 1, (40, 400)).round()
        X = X.assign(
            **{f"total_balance_of_account_{j}": v for j, v in enumerate(extra)}
        )
        y = od.datasets.equal_frequency_labels(X.age + X.glucose / 3, 13)
        model = od.ConformalOrdinalClassifier(
            model.set_params(penalty="balanced"), cv=2
        )
    elif kind == "prose":
        X, y = make_reviews(400)
    elif kind == "groups":
        groups = np.arange(400) // 4
    else:
        model.set_params(monotonic_cst={"age": 1})
    return model.fit(X, y, groups=groups).explain(X[:1])[0]


@pytest.mark.parametrize(
    "kind", ["wide with an interval", "prose", "groups", "monotone"]
)
def test_a_page_fits_a_phone_and_two_sheets(browser, kind):
    page = browser.new_page(viewport={"width": 360, "height": 700})
    page.set_content(other_case(kind).to_html())
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    margins = dict.fromkeys(["top", "bottom", "left", "right"], "1.5cm")
    printed = page.pdf(format="A4", margin=margins)
    assert 1 <= len(re.findall(rb"/Type /Page\b", printed)) <= 2


def test_a_notebooks_own_page_is_left_alone(browser, case):
    page = browser.new_page(color_scheme="dark")
    page.set_content("<h2>Own</h2><table><tr><td>Own</td></tr></table><div></div>")
    read = "[...document.querySelectorAll('body, body > h2, body > table td')].map(e => {const s = getComputedStyle(e); return [s.color, s.backgroundColor, s.font, s.padding]})"  # noqa: E501
    before = page.evaluate(read)
    page.locator("div").evaluate("(e, html) => e.innerHTML = html", case._repr_html_())
    assert page.evaluate(read) == before and page.locator(".votes").is_visible()


def test_a_report_is_inert_and_fits_a_phone_and_a_sheet(browser):
    X, y = od.datasets.make_clinic(900, random_state=0)
    X = X.rename(columns={"age": MARKUP})
    model = od.ConformalOrdinalClassifier(cv=2).fit(X[:400], y[:400])
    found = od.report(model, X[400:].assign(bmi=40.0), y[400:], by=[MARKUP, "smoking"])
    page, requests = browser.new_page(viewport={"width": 360, "height": 700}), []
    page.on("request", lambda request: requests.append(request.url))
    page.set_content(found.to_html())
    assert not requests and page.locator("script, link, iframe").count() == 0
    assert (
        MARKUP.split()[0] in page.inner_text("body")
        and page.locator(".warning").count()
    )
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) == 2 and min(widths) > 400
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.set_viewport_size({"width": 680, "height": 700})
    page.emulate_media(media="print")
    cut_off = "[...document.querySelectorAll('.scroll')].some(e => e.scrollWidth > e.clientWidth)"  # noqa: E501
    assert not page.evaluate(cut_off)
