"""The explanation's page in a real Chromium; `make test-browser` runs this."""

import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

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
    path.write_text(case.to_html(), encoding="ascii")
    page = browser.new_page(
        color_scheme=scheme, viewport={"width": width, "height": 700}
    )
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    page.screenshot(path=SCREENSHOTS / f"{scheme}_{width}.png", full_page=True)

    assert requests == [path.as_uri()]
    assert page.locator("script, img, link, iframe").count() == 0
    assert page.inner_text("h2") == f"Sample {case.label}: predicted {case.prediction}"
    assert "glucose = 2000" in page.inner_text(".warning")
    assert page.evaluate("document.documentElement.scrollWidth") <= width

    style = page.locator(".odml").evaluate("e => ({...getComputedStyle(e)})")
    paper, ink = lightness(style["backgroundColor"]), lightness(style["color"])
    assert (paper - ink if scheme == "light" else ink - paper) > 0.7

    def widths(selector):
        return [each.bounding_box()["width"] for each in page.locator(selector).all()]

    votes = [each / widths(".votes")[0] for each in widths(".votes span")]
    assert votes == pytest.approx(list(case.distribution.values()), abs=0.005)
    pushes = sorted(map(abs, case.contributions.values()), reverse=True)
    bars = widths(".up, .down")
    assert bars[1] / bars[0] == pytest.approx(pushes[1] / pushes[0], abs=0.02)
    assert page.locator("td.same").count() > 0


def test_a_notebooks_own_page_is_left_alone(browser, case):
    page = browser.new_page(color_scheme="dark")
    page.set_content("<h2>Own</h2><table><tr><td>Own</td></tr></table><div></div>")
    read = "[...document.querySelectorAll('body, body > h2, body > table td')].map(e => {const s = getComputedStyle(e); return [s.color, s.backgroundColor, s.font, s.padding]})"  # noqa: E501
    before = page.evaluate(read)
    page.locator("div").evaluate("(e, html) => e.innerHTML = html", case._repr_html_())
    assert page.evaluate(read) == before and page.locator(".votes").is_visible()
