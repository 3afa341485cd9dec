"""Runs a list of array operations on each frame of a spectrum: all of a live frame's work in one call."""

from libc.math cimport sqrtf
from libc.string cimport memcpy, memset
from simd cimport fast_decay, fast_log, unshared, vectorised

include "product.pxi"

OPERATIONS = (
    "add", "subtract", "multiply", "divide", "maximum", "minimum", "greater", "sqrt", "log", "exp", "matmul", "gather"
)

cdef enum:
    PLUS, MINUS, TIMES, OVER, LARGER, SMALLER, GREATER, SQRT, LOG, EXP, MATMUL, GATHER

cdef struct operand:
    int is_constant, offset, down, across

cdef struct instruction:
    int operation, out, rows, columns, depth  # for GATHER, `rows` runs from number `depth` on
    operand a, b

cdef int LANES = WIDEST_LANES


cdef inlined combine(int operation, unshared out, const float* a, int a_step, const float* b, int b_step,
                     int count) noexcept nogil:
    cdef Py_ssize_t i
    cdef float decay, one = 1, zero = 0
    if operation == PLUS:
        for i in range(count):
            out[i] = a[i * a_step] + b[i * b_step]
    elif operation == MINUS:
        for i in range(count):
            out[i] = a[i * a_step] - b[i * b_step]
    elif operation == TIMES:
        for i in range(count):
            out[i] = a[i * a_step] * b[i * b_step]
    elif operation == OVER:
        for i in range(count):
            out[i] = a[i * a_step] / b[i * b_step]
    elif operation == LARGER:
        for i in range(count):
            out[i] = max(a[i * a_step], b[i * b_step])
    elif operation == SMALLER:
        for i in range(count):
            out[i] = min(a[i * a_step], b[i * b_step])
    elif operation == GREATER:
        for i in range(count):
            out[i] = one if a[i * a_step] > b[i * b_step] else zero
    elif operation == SQRT:
        for i in range(count):
            out[i] = sqrtf(a[i * a_step])
    elif operation == LOG:
        for i in range(count):
            out[i] = fast_log(a[i * a_step])
    else:
        for i in range(count):
            decay = fast_decay(a[i * a_step])
            out[i] = one / decay if a[i * a_step] > zero else decay


cdef inlined elementwise(instruction step, float* out, const float* a, const float* b) noexcept nogil:
    cdef int _row, rows = step.rows, columns = step.columns
    if step.a.down == step.a.across * columns and step.b.down == step.b.across * columns:
        rows, columns = 1, rows * columns
    for _row in range(rows):  # each call has constant steps, so that its loops vectorise
        if step.a.across and step.b.across:
            combine(step.operation, out, a, 1, b, 1, columns)
        elif step.a.across:
            combine(step.operation, out, a, 1, b, 0, columns)
        else:
            combine(step.operation, out, a, 0, b, step.b.across, columns)
        out += columns
        a += step.a.down
        b += step.b.down


cdef inlined add_scaled(unshared out, const float* values, float factor, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] += factor * values[i]


cdef inlined matmul(instruction step, float* out, const float* a, const float* b) noexcept nogil:
    cdef Py_ssize_t _row, k, columns = step.columns
    cdef int lanes = LANES
    while step.columns % lanes:
        lanes //= 2
    if step.rows % 4 == 0 and lanes >= 4:
        multiply(lanes, product(step.rows, step.columns, step.depth, a, step.depth, 1, b, NULL, out, STORE))
        return
    for _row in range(step.rows):
        memset(out, 0, columns * sizeof(float))
        for k in range(step.depth):
            if a[k] != 0:  # rectified inputs are often zero, and reading the weights is what takes the time
                add_scaled(out, b + k * columns, a[k], columns)
        out += columns
        a += step.depth


cdef inlined gather(float* out, const float* memory, const int* runs, int count) noexcept nogil:
    cdef int run
    for run in range(count):
        if runs[2 * run + 1] == 1:
            out[0] = memory[runs[2 * run]]
        else:
            memcpy(out, memory + runs[2 * run], runs[2 * run + 1] * sizeof(float))
        out += runs[2 * run + 1]


cpdef vectorised run(const int[:, ::1] program, const int[:, ::1] runs, const float[::1] constants, float[::1] memory,
                     int given, int result, float[:, ::1] frames) noexcept nogil:
    """For each frame: copy it to memory[given:], run the program, and replace it with memory[result:].

    Each row of `program` is an `instruction`, and each of `runs` an address and a length.
    """
    cdef Py_ssize_t frame, index, size = frames.shape[1] * sizeof(float)
    cdef instruction step
    cdef const float* homes[2]
    with nogil:
        homes[0] = &memory[0]
        homes[1] = &constants[0]
        for frame in range(frames.shape[0]):
            memcpy(&memory[given], &frames[frame, 0], size)
            for index in range(program.shape[0]):
                step = (<const instruction*>&program[index, 0])[0]
                if step.operation == GATHER:
                    gather(&memory[step.out], homes[0], &runs[step.depth, 0], step.rows)
                elif step.operation == MATMUL:
                    matmul(step, &memory[step.out], homes[0] + step.a.offset, homes[1] + step.b.offset)
                else:
                    elementwise(step, &memory[step.out], homes[step.a.is_constant] + step.a.offset,
                                homes[step.b.is_constant] + step.b.offset)
            memcpy(&frames[frame, 0], &memory[result], size)
