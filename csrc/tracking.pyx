"""Dynamic programming over a few choices a frame."""


def accumulate_costs(double[:, ::1] totals, const double[:, :, ::1] jumps):
    """totals[t] += (totals[t - 1] + jumps[t - 1]).min(axis=1), frame after frame."""
    cdef Py_ssize_t t, to, origin
    cdef double best
    with nogil:
        for t in range(1, totals.shape[0]):
            for to in range(totals.shape[1]):
                best = totals[t - 1, 0] + jumps[t - 1, to, 0]
                for origin in range(1, totals.shape[1]):
                    best = min(best, totals[t - 1, origin] + jumps[t - 1, to, origin])
                totals[t, to] += best
