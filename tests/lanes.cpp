// Print what each vector path finds around 16 queries; .ci/arm compares processors by it.
// The coordinates are small whole numbers, so that no rounding can differ.
#include <cstdio>
#include <vector>

#include "lanes.h"

const int N_QUERIES = 16, N_POINTS = 96, N_DIMS = 5, N_KEPT = 13, RANK_MASK = 7;
using Ints32 = std::vector<int32_t>;
using Floats = std::vector<float>;

static float coordinate(int point, int axis) {
    return (float)(((point + 1) * (axis + 3) * 2654435761u >> 20) % 9);
}

static float squared_length(int point) {
    float sum = 0;
    for (int axis = 0; axis < N_DIMS; axis++) sum += coordinate(point, axis) * coordinate(point, axis);
    return sum;
}

// Search around the points `first + stride * lane`, and print one line for each lane.
static void search(const LanePath &path, int first, int stride) {
    const int width = path.width;
    Floats leaves(N_POINTS * N_DIMS), squares(N_POINTS), queries, doubled, query_squares;
    Ints32 ranks(N_POINTS), own, sizes;
    for (int point = 0; point < N_POINTS; point++) {
        int in_leaf = point % LEAF_SIZE;
        ranks[point] = point * 7 % 5, squares[point] = squared_length(point);
        for (int axis = 0; axis < N_DIMS; axis++)
            leaves[(point - in_leaf) * N_DIMS + axis * LEAF_SIZE + in_leaf] = coordinate(point, axis);
    }
    for (int axis = 0; axis < N_DIMS; axis++)
        for (int lane = 0; lane < width; lane++) {
            queries.push_back(coordinate(first + stride * lane, axis));
            doubled.push_back(-2 * queries.back());
        }
    for (int lane = 0, query = first; lane < width; lane++, query += stride) {
        query_squares.push_back(squares[query]), own.push_back(ranks[query]);
        sizes.push_back(N_KEPT - 1 - query % 4);
    }

    Screen screen = {doubled.data(), query_squares.data(), leaves.data(), squares.data(),
                     N_DIMS, N_DIMS, 1e-4f};
    Ints32 nearest(N_KEPT * width, FAR_KEY), positions(LEAF_SIZE + 8), places(width);
    const int32_t *limits = &nearest[(N_KEPT - 1) * width];
    for (int leaf = 0; leaf < N_POINTS; leaf += LEAF_SIZE) {
        Ints32 keys((LEAF_SIZE + 8) * width);
        int count = LEAF_SIZE;
        for (int p = 0; p < count; p++) positions[p] = leaf + p;
        if (leaf) count = path.screen_points(&screen, leaf, leaf + LEAF_SIZE, RANK_MASK, limits, &positions[0]);
        if (!count) continue;
        count = path.collect_keys(&queries[0], &leaves[0], &ranks[0], count, N_DIMS, RANK_MASK,
                                  limits, &keys[0], &positions[0]);
        keys.resize(count * width);
        keys.resize((count + MERGE_BATCH) * width, FAR_KEY);
        for (int p = 0; p < count; p += MERGE_BATCH) path.merge_keys(&nearest[0], N_KEPT, &keys[p * width]);
    }

    if (!stride) {  // every lane holds one query, so an answer for any lane is an answer for it
        for (float low = 0; low < 9; low++) {
            Floats box(2 * N_DIMS, low);
            printf("%d", path.reaches_box(&queries[0], &box[0], N_DIMS, RANK_MASK, limits));
        }
        printf("\n");
        return;
    }
    Ints32 flags(width), counts(width), work(2 * N_KEPT * width);
    Floats absolute(width, 1e-6f);
    path.find_close_calls(&nearest[0], N_KEPT - 1, &sizes[0], RANK_MASK, 1e-6f, &absolute[0], &flags[0]);
    path.count_chains(&nearest[0], N_KEPT - 1, &sizes[0], &own[0], RANK_MASK, 3, &work[0], &counts[0]);
    uint32_t below = path.place_keys(&nearest[0], N_KEPT, &nearest[5 * width], limits, &places[0]);
    for (int lane = 0; lane < width; lane++) {
        printf("chains %d, close call %d, place %d, keys", counts[lane], flags[lane],
               below >> lane & 1 ? places[lane] : -1);
        for (int place = 0; place < N_KEPT; place++) printf(" %x", nearest[place * width + lane]);
        printf("\n");
    }
}

int main(int, char **arguments) {
    const LanePath *paths[3];
    int n_paths = find_lane_paths(paths);
    const LanePath &path = *paths[!strcmp(arguments[1], "fastest") ? 0 : n_paths - 1];
    fprintf(stderr, "%s, %d lanes\n", path.name, path.width);
    for (int first = 0; first < N_QUERIES; first += path.width) search(path, first, 1);
    for (int query = 0; query < N_QUERIES; query++) search(path, query, 0);
}
