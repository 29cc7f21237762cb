/* Runs net.onnx out of one static arena, at the offsets of a header that memplan writes:
 *
 *     memplan analyze examples/c/net.onnx -o net_plan.h
 *     cc -I. examples/c/main.c -o net && ./net
 *
 * With -DSEPARATE_BUFFERS each tensor has an array of its own instead, and the scores are the same.
 */
#include <stdio.h>
#include <string.h>

#include "net_plan.h"

enum { SIDE = 12, PLANE = SIDE * SIDE, CHANNELS = 4, FEATURES = CHANNELS * PLANE / 4, CLASSES = 5 };

#ifdef SEPARATE_BUFFERS
#define TENSOR(name, ID) static float name[NET_TENSOR_##ID##_BYTES / sizeof(float)]
#else
/* Every tensor here is a float. An arena of mixed types needs -fno-strict-aliasing. */
static _Alignas(NET_ARENA_MAIN_ALIGNMENT) float arena[NET_ARENA_MAIN_BYTES / sizeof(float)];
#define TENSOR(name, ID) static float *const name = arena + NET_TENSOR_##ID##_OFFSET / sizeof(float)
#endif

TENSOR(image, IMAGE);
TENSOR(conv1, CONV1);
TENSOR(relu1, RELU1);
TENSOR(conv2, CONV2);
TENSOR(sum, SUM);
TENSOR(pool, POOL);
TENSOR(flat, FLAT);
TENSOR(scores, SCORES);

/* Weights are never in the arena. */
static float w1[CHANNELS * 9], w2[CHANNELS * CHANNELS * 9], w3[FEATURES * CLASSES];

static void conv3x3(float *out, const float *in, int in_channels, const float *weights) {
    for (int i = 0; i < CHANNELS * PLANE; i++) {
        float total = 0;
        for (int k = 0; k < in_channels * 9; k++) {
            int y = i % PLANE / SIDE + k % 9 / 3 - 1, x = i % SIDE + k % 3 - 1;
            if (y >= 0 && y < SIDE && x >= 0 && x < SIDE)
                total += in[k / 9 * PLANE + y * SIDE + x] * weights[i / PLANE * in_channels * 9 + k];
        }
        out[i] = total;
    }
}

static float larger(float a, float b) { return a > b ? a : b; }

/* The plan lets relu and add write over an input, so their pointers must not be restrict. */
static void relu(float *out, const float *in) {
    for (int i = 0; i < CHANNELS * PLANE; i++) out[i] = larger(in[i], 0);
}

static void add(float *out, const float *a, const float *b) {
    for (int i = 0; i < CHANNELS * PLANE; i++) out[i] = a[i] + b[i];
}

static void max_pool(float *out, const float *in) {
    for (int i = 0; i < FEATURES; i++) {
        const float *corner = in + i / (SIDE / 2) * 2 * SIDE + i % (SIDE / 2) * 2;
        out[i] = larger(larger(corner[0], corner[1]), larger(corner[SIDE], corner[SIDE + 1]));
    }
}

/* Where the plan makes the result a view of the input, there is nothing to do. */
static void flatten(float *out, const float *in) {
    if (out != in) memcpy(out, in, NET_TENSOR_FLAT_BYTES);
}

static void matmul(float *out, const float *in, const float *weights) {
    for (int j = 0; j < CLASSES; j++) {
        out[j] = 0;
        for (int i = 0; i < FEATURES; i++) out[j] += in[i] * weights[i * CLASSES + j];
    }
}

static void run_node(int node) {
    switch (node) {
    case 0: conv3x3(conv1, image, 1, w1); break;
    case 1: relu(relu1, conv1); break;
    case 2: conv3x3(conv2, relu1, CHANNELS, w2); break;
    case 3: add(sum, conv2, relu1); break;
    case 4: max_pool(pool, sum); break;
    case 5: flatten(flat, pool); break;
    case 6: matmul(scores, flat, w3); break;
    }
}

/* Stands in for trained weights and a camera. */
static void fill(float *values, size_t bytes) {
    static unsigned long state = 1;
    for (size_t i = 0; i < bytes / sizeof(float); i++) {
        state = state * 75 % 65537;
        values[i] = (float)state / 65537 - 0.5f;
    }
}

int main(void) {
    fill(w1, sizeof w1);
    fill(w2, sizeof w2);
    fill(w3, sizeof w3);

    /* Each run overwrites its input, so the input is written afresh for the next. */
    for (int run = 0; run < 2; run++) {
        fill(image, NET_TENSOR_IMAGE_BYTES);
#define RUN(step, graph, node, op, name, phase) run_node(node);
        NET_FOR_EACH_STEP(RUN)
        for (int j = 0; j < CLASSES; j++) printf("%.9g%c", scores[j], j + 1 < CLASSES ? ' ' : '\n');
    }
    return 0;
}
