"""Expands a phone network into HMM states. `speechenh.hmm.graph` says what the result means."""

import numpy as np

cdef enum:
    JUNCTION = -1
    HEAD = 2  # a node's key is its pdf, its word and its successors; or JUNCTION, a network state and two phones


cdef class Expansion:
    """Each node's pdf and word (0 for none), and each arc's source, target and network arc (-1 within a phone).

    Phone p has the positions `firsts[p]:firsts[p + 1]`, and position q the pdfs `leaves[bounds[q]:bounds[q + 1]]`.
    """

    cdef const int[::1] firsts, bounds, leaves
    cdef const unsigned char[:, :] lefts, rights
    cdef int[:, ::1] keys, neighbours  # a row for each position, as scratch
    cdef int phone, context, target, word  # of the network arc at hand
    cdef dict nodes
    cdef readonly list pdfs, words, sources, targets, origins

    def __init__(self, firsts, bounds, leaves, lefts, rights):
        self.firsts, self.bounds, self.leaves, self.lefts, self.rights = firsts, bounds, leaves, lefts, rights
        depth, width = np.diff(firsts).max() + 1, HEAD + max(lefts.shape)
        self.keys, self.neighbours = np.empty((2, depth, width), np.int32)
        self.nodes, self.pdfs, self.words, self.sources, self.targets, self.origins = {}, [], [], [], [], []

    def add(self, const int[:, ::1] arcs, const unsigned char[:, ::1] before, const unsigned char[:, ::1] after):
        """Arcs are (source, target, phone, that phone as a context, word). The sets are (states, contexts)."""
        cdef int arc, left, right, rights, entry, i
        for arc in range(arcs.shape[0]):
            self.target, self.phone, self.context, self.word = arcs[arc, 1], arcs[arc, 2], arcs[arc, 3], arcs[arc, 4]
            rights = 0
            for right in range(after.shape[1]):
                self.neighbours[0, rights] = right
                rights += after[self.target, right]
            for left in range(before.shape[1]):
                if before[arcs[arc, 0], left]:
                    entry = self.junction(arcs[arc, 0], left, self.context)
                    for i in range(self.states_from(0, left, rights)):
                        self.link(entry, self.keys[0, HEAD + i], arc)

    cpdef int junction(self, int state, int left, int right):
        cdef int[4] key = [JUNCTION, state, left, right]
        return self.node(key, 4)

    cdef int node(self, const int *key, int length):
        cdef int count = len(self.pdfs), i
        cdef int node = self.nodes.setdefault((<const char *>key)[:length * sizeof(int)], count)
        if node == count:
            self.pdfs.append(key[0])
            self.words.append(0 if key[0] == JUNCTION else key[1])
            for i in range(length if key[0] == JUNCTION else HEAD, length):
                self.link(node, key[i], -1)
        return node

    cdef link(self, int source, int target, int origin):
        self.sources.append(source)
        self.targets.append(target)
        self.origins.append(origin)

    cdef int states_from(self, int depth, int left, int rights) except -1:
        """Lists in `keys[depth]` the nodes at a position of the phone, for the `neighbours[depth]` still possible."""
        cdef int position = self.firsts[self.phone] + depth, found = 0, leaf, pdf, kept, length, i
        if position == self.firsts[self.phone + 1]:
            for i in range(rights):
                self.keys[depth, HEAD + i] = self.junction(self.target, self.context, self.neighbours[depth, i])
            return rights
        for leaf in range(self.bounds[position], self.bounds[position + 1]):
            pdf, kept = self.leaves[leaf], 0
            for i in range(rights if self.lefts[pdf, left] else 0):
                self.neighbours[depth + 1, kept] = self.neighbours[depth, i]
                kept += self.rights[pdf, self.neighbours[depth, i]] != 0
            if kept:
                length = HEAD + self.states_from(depth + 1, left, kept)
                self.keys[depth + 1, 0], self.keys[depth + 1, 1] = pdf, 0 if depth else self.word
                self.keys[depth, HEAD + found] = self.node(&self.keys[depth + 1, 0], length)
                found += 1
        return found
