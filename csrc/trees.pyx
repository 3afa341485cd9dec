"""The sum of an ensemble of complete binary trees."""

cdef enum:
    BLOCK = 8  # rows walked together, so that one row's loads overlap another's


def sum_trees(const float[:, ::1] rows, const unsigned char[:, ::1] features, const float[:, ::1] thresholds,
              const float[:, ::1] leaves, float[::1] out):
    """Add each row's leaves to `out`. Node n's children are 2n + 1 and, above the threshold, 2n + 2."""
    cdef Py_ssize_t count = rows.shape[0], inner = features.shape[1], start = 0, tree, i, n, _level
    cdef Py_ssize_t depth = (<object>inner).bit_length()
    cdef Py_ssize_t node[BLOCK]
    cdef const float *row[BLOCK]
    cdef float total[BLOCK]
    cdef const unsigned char *feature
    cdef const float *threshold
    with nogil:
        while start < count:
            for i in range(BLOCK):
                row[i], total[i] = &rows[min(start + i, count - 1), 0], 0
            for tree in range(features.shape[0]):
                feature, threshold = &features[tree, 0], &thresholds[tree, 0]
                for i in range(BLOCK):
                    node[i] = 0
                for _level in range(depth):
                    for i in range(BLOCK):
                        n = node[i]
                        node[i] = 2 * n + 1 + (row[i][feature[n]] > threshold[n])
                for i in range(BLOCK):
                    total[i] += leaves[tree, node[i] - inner]
            for i in range(min(BLOCK, count - start)):
                out[start + i] += total[i]
            start += BLOCK
