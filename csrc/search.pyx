"""Beam-pruned Viterbi and forward-backward over a sparse graph.

Node n emits with `pdfs[n]` and loops with weight `loops[n]`, or is a junction (pdf -1) that
takes no time. Its arcs are `targets` and `weights` at `offsets[n]:offsets[n + 1]`. Junctions lead to emitting nodes
only. Paths begin at the `starts` junctions and end at a junction, with weight `finals[n]`.
"""

import numpy as np

from libc.limits cimport INT_MAX
from libc.math cimport INFINITY, exp, expf, log
from libc.stdlib cimport free, realloc

include "likelihoods.pxi"


cdef struct Token:
    int node
    int parent  # Viterbi: the token before this one
    float emission  # forward-backward: the scaled likelihood, and the forward probability
    float forward


cdef class Trellis:
    """The tokens that survive pruning, frame after frame: memory follows the beam, not the graph."""

    cdef Token *tokens
    cdef Py_ssize_t size, capacity

    cdef int reserve(self, Py_ssize_t extra) except -1 nogil:
        if self.size + extra <= self.capacity:
            return 0
        self.capacity = 2 * (self.size + extra)
        cdef Token *grown = NULL
        if self.capacity < INT_MAX:
            grown = <Token *>realloc(self.tokens, self.capacity * sizeof(Token))
        if grown == NULL:
            raise MemoryError("the search has too many live paths")
        self.tokens = grown
        return 0

    def __dealloc__(self):
        free(self.tokens)


cdef struct Best:
    float score
    int parent


cdef inline int relax(Best *best, int *reached, int count, int node, float score, int parent) noexcept nogil:
    """Offer a path to a node, and list the node on its first offer. Written to compile without branches."""
    cdef Best old = best[node]
    reached[count] = node
    best[node].parent = old.parent + (parent - old.parent) * (score > old.score)
    best[node].score = max(score, old.score)
    return count + (old.score == -INFINITY)


def viterbi(
    Likelihoods scores, float scale, const int[::1] pdfs, const float[::1] loops, const int[::1] offsets,
    const int[::1] targets, const float[::1] weights, const int[::1] starts, const float[::1] finals, float beam,
    int max_active,
):
    """The best node of each frame, the path's log weight, and whether it reached a final junction.

    Weights are finite logs. If no path ends properly, the best unfinished one is returned.
    """
    cdef Py_ssize_t frames = scores.frames, nodes = pdfs.shape[0], t, i, first = 0
    cdef int node, arc, count = 0, known, last = -1
    cdef float score, top, width = beam, ending = -INFINITY
    cdef double total = 0
    cdef bint finished
    cdef Trellis trellis = Trellis()
    cdef float[:, ::1] best_storage = np.full((nodes, 2), -np.inf, np.float32)
    cdef Best *best = <Best *>&best_storage[0, 0]
    cdef int[::1] reached_storage = np.empty(nodes + 1, np.int32)
    cdef int *reached = &reached_storage[0]
    cdef float[::1] live = np.empty(nodes + 1, np.float32)
    result = np.empty(frames, np.int32)
    cdef int[::1] path = result
    with nogil:
        for i in range(starts.shape[0]):
            count = relax(best, reached, count, starts[i], 0, -1)
        for t in range(frames):
            known = count
            for i in range(known):
                node = reached[i]
                if pdfs[node] < 0:
                    for arc in range(offsets[node], offsets[node + 1]):
                        count = relax(
                            best, reached, count, targets[arc], best[node].score + weights[arc], best[node].parent
                        )
                    best[node].score = -INFINITY
            top = -INFINITY
            for i in range(count):
                node = reached[i]
                best[node].score += scale * scores.at(t, max(pdfs[node], 0))
                top = max(top, best[node].score)
            total += top

            trellis.reserve(count + 1)
            first = trellis.size
            for i in range(count):
                node = reached[i]
                score = best[node].score - top
                best[node].score = -INFINITY
                trellis.tokens[trellis.size].node = node
                trellis.tokens[trellis.size].parent = best[node].parent
                live[trellis.size - first] = score
                trellis.size += score > -width
            width = width * 0.9 if trellis.size - first > max_active else min(beam, width * 1.05)

            count = 0
            for i in range(first, trellis.size):
                node, score = trellis.tokens[i].node, live[i - first]
                count = relax(best, reached, count, node, score + loops[node], i)
                for arc in range(offsets[node], offsets[node + 1]):
                    count = relax(best, reached, count, targets[arc], score + weights[arc], i)

        for i in range(count):
            node = reached[i]
            if best[node].score + finals[node] > ending:
                ending, last = best[node].score + finals[node], best[node].parent
        finished = last >= 0
        if not finished:
            for i in range(first, trellis.size):
                if live[i - first] > ending:
                    ending, last = live[i - first], i
        for t in range(frames - 1, -1, -1):
            path[t], last = trellis.tokens[last].node, trellis.tokens[last].parent
    return result, total + ending, finished


cdef inline int add(double *mass, int *reached, int count, int node, double amount) noexcept nogil:
    reached[count] = node
    count += mass[node] == 0 and amount > 0
    mass[node] += amount
    return count


def forward_backward(
    Likelihoods scores, float scale, const int[::1] pdfs, const float[::1] loops, const int[::1] offsets,
    const int[::1] targets, const float[::1] weights, const int[::1] starts, const float[::1] finals, float beam,
):
    """Posteriors (frames, pdfs), the log of all paths' weight, and whether any reached a final junction.

    Weights are probabilities. If no path ends properly, paths may end anywhere.
    """
    cdef Py_ssize_t frames = scores.frames, nodes = pdfs.shape[0], t, i
    cdef int node, arc, onward, target, count = 0, known
    cdef float top
    cdef double peak, value, ending = 0, total = 0, floor = max(exp(-beam), 1e-35)
    cdef bint finished
    cdef Token *token
    cdef Trellis trellis = Trellis()
    cdef double[::1] mass = np.zeros(nodes), backward = np.zeros(nodes), live = np.empty(nodes)
    cdef int[::1] reached = np.empty(nodes + 1, np.int32), summed_at = np.full(nodes, -1, np.int32)
    cdef int[::1] emitted_at = np.full(scores.pdfs, -1, np.int32)
    cdef float[::1] emissions = np.empty(scores.pdfs, np.float32)
    cdef Py_ssize_t[::1] bounds = np.zeros(frames + 1, np.intp)
    result = np.zeros((frames, scores.pdfs), np.float32)
    cdef float[:, ::1] posteriors = result
    with nogil:
        for i in range(starts.shape[0]):
            count = add(&mass[0], &reached[0], count, starts[i], 1)
        for t in range(frames):
            known = count
            for i in range(known):
                node = reached[i]
                if pdfs[node] < 0:
                    for arc in range(offsets[node], offsets[node + 1]):
                        count = add(&mass[0], &reached[0], count, targets[arc], mass[node] * weights[arc])
                    mass[node] = 0
            top = -INFINITY
            known, count = count, 0
            for i in range(known):
                node = reached[i]
                if pdfs[node] >= 0:
                    top = max(top, scores.at(t, pdfs[node]))
                    reached[count] = node
                    count += 1
            peak = 0
            for i in range(count):
                node = reached[i]
                if emitted_at[pdfs[node]] != t:
                    emitted_at[pdfs[node]] = t
                    emissions[pdfs[node]] = expf(max(scale * (scores.at(t, pdfs[node]) - top), <float>-80))
                mass[node] *= emissions[pdfs[node]]
                peak = max(peak, mass[node])
            total += scale * top + log(peak)

            trellis.reserve(count + 1)
            for i in range(count):
                node = reached[i]
                value, mass[node] = mass[node] / peak, 0
                trellis.tokens[trellis.size] = Token(node, 0, emissions[pdfs[node]], value)
                trellis.size += value > floor
            bounds[t + 1] = trellis.size

            count = 0
            for i in range(bounds[t], bounds[t + 1]):
                node, value = trellis.tokens[i].node, trellis.tokens[i].forward
                count = add(&mass[0], &reached[0], count, node, value * loops[node])
                for arc in range(offsets[node], offsets[node + 1]):
                    count = add(&mass[0], &reached[0], count, targets[arc], value * weights[arc])

        for i in range(count):
            ending += mass[reached[i]] * finals[reached[i]]
        finished = ending > 0
        for node in range(nodes):
            backward[node], summed_at[node] = finals[node], frames - 1
        # backward[n] is the weight of all that follows on entering n at frame t + 1; a junction's is summed on demand.
        for t in range(frames - 1, -1, -1):
            peak = 0
            for i in range(bounds[t], bounds[t + 1]):
                node = trellis.tokens[i].node
                value = loops[node] * backward[node]
                for arc in range(offsets[node], offsets[node + 1]):
                    target = targets[arc]
                    if pdfs[target] < 0 and summed_at[target] != t:
                        backward[target], summed_at[target] = 0, t
                        for onward in range(offsets[target], offsets[target + 1]):
                            backward[target] += weights[onward] * backward[targets[onward]]
                    value += weights[arc] * backward[target]
                live[i - bounds[t]] = value if finished or t < frames - 1 else 1
                peak += live[i - bounds[t]] * trellis.tokens[i].forward
            if t == frames - 1:
                total += log(ending if finished else peak)
            else:
                for i in range(bounds[t + 1], bounds[t + 2]):
                    backward[trellis.tokens[i].node] = 0
            for i in range(bounds[t], bounds[t + 1]):
                token = &trellis.tokens[i]
                value = live[i - bounds[t]] / peak
                posteriors[t, pdfs[token.node]] += value * token.forward
                backward[token.node] = value * token.emission
    return result, total, finished
