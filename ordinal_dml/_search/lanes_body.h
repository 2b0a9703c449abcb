/* The primitives of one instruction set; lanes.h includes this once for each.
 * Arrays of vectors are stored as [row][lane], and a leaf as [axis][point]. */

/* Eight running sums hide the latency of the multiply-add and still fit AVX2's registers. */
TARGET static inline void OP(eight_distances)(const float *queries, const float *leaves,
                                              const int32_t *positions, int n_dims, Reals *sums) {
    const float *points[8];
    for (int p = 0; p < 8; p++) {
        ptrdiff_t in_leaf = positions[p] & (LEAF_SIZE - 1);
        points[p] = leaves + (positions[p] - in_leaf) * n_dims + in_leaf;
        sums[p] = OP(fill)(LEAST_SQUARE);
    }
    for (ptrdiff_t axis = 0; axis < n_dims; axis++) {
        Reals query = OP(load)(queries + axis * WIDTH);
        for (int p = 0; p < 8; p++)
            sums[p] = OP(add_squared_gap)(sums[p], query, OP(fill)(points[p][axis * LEAF_SIZE]));
    }
}

/* Could a point in the box (all lows, then all highs) have a key below a lane's limit? */
TARGET static int OP(reaches_box)(const float *queries, const float *box, int n_dims,
                                  int32_t rank_mask, const int32_t *limits) {
    Reals sum = OP(fill)(0.0f);
    const float *low = box, *high = box + n_dims;
    for (ptrdiff_t axis = 0; axis < n_dims; axis++) {
        Reals query = OP(load)(queries + axis * WIDTH);
        sum = OP(add_squared_gap)(sum, query, OP(clamp)(query, low[axis], high[axis]));
    }
    return OP(below)(OP(key)(sum, rank_mask, 0), OP(iload)(limits)) != 0;
}

/* List the positions, from `first` to `stop`, whose key may be below some lane's limit;
 * return how many. It bounds |q|² + |p|² - 2 q.p along the leading axes alone. */
TARGET static int OP(screen_points)(const Screen *screen, int first, int stop, int32_t rank_mask,
                                    const int32_t *limits, int32_t *positions) {
    float bounds[WIDTH];
    for (int lane = 0; lane < WIDTH; lane++) {
        int32_t raised = (limits[lane] + rank_mask) & ~rank_mask;
        memcpy(bounds + lane, &raised, sizeof raised);
        bounds[lane] = bounds[lane] * (1 + screen->error) + 1e-30f - screen->query_squares[lane];
    }
    Reals bound = OP(load)(bounds);
    const float *queries = screen->queries, *leaves = screen->leaves;
    const float *squares = screen->point_squares;
    ptrdiff_t found = 0, n_dims = screen->n_dims, n_axes = screen->n_axes;
    for (ptrdiff_t at = first; at < stop; at += 8) {
        ptrdiff_t in_leaf = at & (LEAF_SIZE - 1);
        const float *points = leaves + (at - in_leaf) * n_dims + in_leaf;
        Reals sums[8];
        for (int p = 0; p < 8; p++) sums[p] = OP(fill)(squares[at + p]);
        for (ptrdiff_t axis = 0; axis < n_axes; axis++) {
            Reals query = OP(load)(queries + axis * WIDTH);
            for (int p = 0; p < 8; p++)
                sums[p] = OP(add_product)(sums[p], query, OP(fill)(points[axis * LEAF_SIZE + p]));
        }
        Reals least = OP(min)(OP(min)(OP(min)(sums[0], sums[1]), OP(min)(sums[2], sums[3])),
                              OP(min)(OP(min)(sums[4], sums[5]), OP(min)(sums[6], sums[7])));
        if (!OP(any_less)(least, bound)) continue;
        for (int p = 0; p < 8; p++) {
            positions[found] = (int32_t)(at + p);
            found += OP(any_less)(sums[p], bound);
        }
    }
    return (int)found;
}

/* Write the keys of the listed points, keeping those that beat some lane's limit; return
 * how many. Both arrays need room for seven more. */
TARGET static int OP(collect_keys)(const float *queries, const float *leaves,
                                   const int32_t *ranks, int count, int n_dims, int32_t rank_mask,
                                   const int32_t *limits, int32_t *keys, int32_t *positions) {
    Ints limit = OP(iload)(limits);
    ptrdiff_t found = 0;
    for (int spare = 0; spare < 7; spare++) positions[count + spare] = positions[0];
    for (ptrdiff_t first = 0; first < count; first += 8) {
        Reals sums[8];
        int32_t listed[8]; /* read apart, so that no read waits for the writes below */
        memcpy(listed, positions + first, sizeof listed);
        OP(eight_distances)(queries, leaves, listed, n_dims, sums);
        for (int p = 0; p < 8; p++) {
            int32_t position = listed[p];
            Ints key = OP(key)(sums[p], rank_mask, ranks[position]);
            OP(istore)(keys + found * WIDTH, key);
            positions[found] = position;
            found += (OP(below)(key, limit) != 0) & (first + p < count);
        }
    }
    return (int)found;
}

/* Return one bit per lane whose key is below its limit. */
TARGET static uint32_t OP(lanes_below)(const int32_t *keys, const int32_t *limits) {
    return OP(below)(OP(iload)(keys), OP(iload)(limits));
}

/* Count, in each lane's sorted list, the keys below that lane's own. */
TARGET static void OP(count_below)(const int32_t *nearest, int n_kept, const int32_t *keys,
                                   int32_t *counts) {
    Ints key = OP(iload)(keys), count = OP(ifill)(0);
    for (ptrdiff_t place = 0; place < n_kept; place++)
        count = OP(count_if_below)(count, OP(iload)(nearest + place * WIDTH), key);
    OP(istore)(counts, count);
}

/* Return one bit per lane whose key is below its limit; if any is, write their places. */
TARGET static uint32_t OP(place_keys)(const int32_t *nearest, int n_kept, const int32_t *keys,
                                      const int32_t *limits, int32_t *places) {
    uint32_t lanes = OP(lanes_below)(keys, limits);
    if (lanes) OP(count_below)(nearest, n_kept, keys, places);
    return lanes;
}

/* Insert MERGE_BATCH keys into each lane's sorted list, dropping the largest. */
TARGET static void OP(merge_keys)(int32_t *nearest, int n_kept, const int32_t *keys) {
    Ints carried[MERGE_BATCH];
    for (int j = 0; j < MERGE_BATCH; j++) carried[j] = OP(iload)(keys + j * WIDTH);
    for (ptrdiff_t place = 0; place < n_kept; place++) {
        Ints kept = OP(iload)(nearest + place * WIDTH);
        for (int j = 0; j < MERGE_BATCH; j++) {
            Ints smaller = OP(key_min)(kept, carried[j]);
            carried[j] = OP(key_max)(kept, carried[j]);
            kept = smaller;
        }
        OP(istore)(nearest + place * WIDTH, kept);
    }
}

/* Flag the lanes whose order float32 cannot vouch for. A distance r is off by at most
 * relative * r + absolute, so two squares a <= b are surely apart when
 * b - a > 4 relative b + 4 absolute sqrt(b). Equal ranks may swap freely, except
 * across the edge of the neighbourhood, where a third point could be hiding. */
TARGET static void OP(find_close_calls)(const int32_t *nearest, int largest_size,
                                        const int32_t *sizes, int32_t rank_mask, float relative,
                                        const float *absolute, int32_t *flags) {
    int32_t found[WIDTH] = {0};
    for (int place = 1; place <= largest_size; place++) {
        const int32_t *closer = nearest + (ptrdiff_t)(place - 1) * WIDTH, *farther = closer + WIDTH;
        for (int lane = 0; lane < WIDTH; lane++) {
            int32_t closer_bits = closer[lane] & ~rank_mask, farther_bits = farther[lane] & ~rank_mask;
            float a, b;
            memcpy(&a, &closer_bits, sizeof a);
            memcpy(&b, &farther_bits, sizeof b);
            float gap = b - a - 4 * relative * b;
            int apart = (gap > 0) & (gap * gap > 16 * absolute[lane] * absolute[lane] * b + 1e-30f);
            int differ = ((closer[lane] ^ farther[lane]) & rank_mask) != 0;
            found[lane] |= (apart ^ 1) & ((place == sizes[lane]) | ((place < sizes[lane]) & differ));
        }
    }
    memcpy(flags, found, sizeof found);
}

/* Count each lane's chains; the counts must fit 31 bits. A neighbour extends a chain
 * whose last rank lies between the query's and its own, which covers rising, falling
 * and constant chains once each. `work` holds 2 * largest_size vectors. */
TARGET static void OP(count_chains)(const int32_t *nearest, int largest_size,
                                    const int32_t *sizes, const int32_t *own_ranks,
                                    int32_t rank_mask, int chain_size, int32_t *work,
                                    int32_t *counts) {
    int32_t *ranks = work, *ending = work + (ptrdiff_t)largest_size * WIDTH;
    for (ptrdiff_t i = 0; i < (ptrdiff_t)largest_size * WIDTH; i++) {
        ranks[i] = nearest[i] & rank_mask;
        ending[i] = 1;
    }
    Ints own = OP(iload)(own_ranks);
    for (int length = 2; length <= chain_size; length++) {
        /* Backwards, so that earlier places still hold the shorter chains. */
        for (ptrdiff_t last = largest_size - chain_size + length - 1; last >= length - 1; last--) {
            Ints rank = OP(iload)(ranks + last * WIDTH), sum = OP(ifill)(0);
            Ints low = OP(imin)(own, rank), high = OP(imax)(own, rank);
            for (ptrdiff_t before = length - 2; before < last; before++)
                sum = OP(add_if_between)(sum, OP(iload)(ending + before * WIDTH), low,
                                         OP(iload)(ranks + before * WIDTH), high);
            OP(istore)(ending + last * WIDTH, sum);
        }
    }
    Ints total = OP(ifill)(0), size = OP(iload)(sizes);
    for (int last = chain_size - 1; last < largest_size; last++)
        total = OP(add_if_between)(total, OP(iload)(ending + (ptrdiff_t)last * WIDTH),
                                   OP(ifill)(0), OP(ifill)(last + 1), size);
    OP(istore)(counts, total);
}

/* Add the chains `from` one place, one longer, `to` another, in the lanes where a chain may
 * hold the rank at `near` before that at `far`. */
TARGET static inline void OP(lengthen)(int32_t *to, const int32_t *from, ptrdiff_t chain_size,
                                       Ints own, const int32_t *near, const int32_t *far) {
    Ints rank = OP(iload)(near), low = OP(imin)(own, OP(iload)(far)), high = OP(imax)(own, OP(iload)(far));
    for (ptrdiff_t at = WIDTH; at < chain_size * WIDTH; at += WIDTH)
        OP(istore)(to + at, OP(add_if_between)(OP(iload)(to + at), OP(iload)(from + at - WIDTH), low, rank, high));
}

/* Write the counts and the gains of cmoml/_gains.pxd for all lanes; the counts must fit 31 bits.
 * `n_places` exceeds all sizes, and `work` holds 2 * chain_size * n_places vectors. */
TARGET static void OP(swap_gains)(const int32_t *ranks, int n_places, const int32_t *sizes,
                                  const int32_t *own_ranks, int chain_size, int32_t *work,
                                  int32_t *gains, int32_t *counts) {
    /* By [place][length - 1]: the chains that end there, and those that start there. */
    ptrdiff_t n = chain_size, step = n * WIDTH;
    int32_t *ending = work, *starting = work + n_places * step;
    memset(work, 0, 2 * n_places * step * sizeof *work);
    Ints own = OP(iload)(own_ranks), one = OP(ifill)(1), zero = OP(ifill)(0), total = zero;
    for (ptrdiff_t place = 0; place < n_places; place++) {
        OP(istore)(ending + place * step, one);
        OP(istore)(starting + place * step, OP(count_if_below)(zero, OP(ifill)(place), OP(iload)(sizes)));
    }
    for (ptrdiff_t near = 0; near < n_places; near++)
        for (ptrdiff_t far = near + 1; far < n_places; far++)
            OP(lengthen)(ending + far * step, ending + near * step, n, own, ranks + near * WIDTH, ranks + far * WIDTH);
    for (ptrdiff_t far = n_places - 2; far >= 0; far--) {
        total = OP(add_if_between)(total, OP(iload)(starting + far * step + step - WIDTH), zero, zero, zero);
        for (ptrdiff_t near = 0; near < far; near++)
            OP(lengthen)(starting + near * step, starting + far * step, n, own, ranks + near * WIDTH, ranks + far * WIDTH);
    }
    OP(istore)(counts, total);
    for (ptrdiff_t place = 0; place < n_places - 1; place++) {
        const uint32_t *ends = (uint32_t *)ending + place * step, *starts = ends + n_places * step;
        uint32_t kept[WIDTH] = {0}, swapped[WIDTH] = {0}, found[WIDTH];
        for (ptrdiff_t near = 0, far = step - 2 * WIDTH; far >= 0; near += WIDTH, far -= WIDTH)
            for (int lane = 0; lane < WIDTH; lane++) {
                kept[lane] += ends[near + lane] * starts[step + far + lane];
                swapped[lane] += ends[step + near + lane] * starts[far + lane];
            }
        const uint32_t *whole = ends + step - WIDTH, *one_short = n > 1 ? whole - WIDTH : whole;
        for (int lane = 0; lane < WIDTH; lane++) {
            int32_t first = ranks[place * WIDTH + lane] - own_ranks[lane];
            int32_t second = ranks[(place + 1) * WIDTH + lane] - own_ranks[lane];
            uint32_t leads = ((first >= 0) | (first >= second)) & ((first <= 0) | (first <= second));
            uint32_t follows = ((second >= 0) | (second >= first)) & ((second <= 0) | (second <= first));
            uint32_t inside = (first != second) * (follows * swapped[lane] - leads * kept[lane]);
            uint32_t at_edge = whole[step + lane] - whole[lane] - (n > 1) * leads * one_short[lane];
            found[lane] = inside + (place + 1 == sizes[lane]) * (at_edge - inside);
        }
        memcpy(gains + place * WIDTH, found, sizeof found);
    }
}

static const LanePath OP(path) = {
    PATH_NAME, WIDTH, MOST_TREE_DIMS, OP(reaches_box), OP(screen_points), OP(collect_keys),
    OP(lanes_below), OP(count_below), OP(place_keys), OP(merge_keys), OP(find_close_calls),
    OP(count_chains), OP(swap_gains),
};

#undef OP
#undef PATH_NAME
#undef MOST_TREE_DIMS
#undef TARGET
#undef WIDTH
#undef Reals
#undef Ints
