# BLAS and LAPACK on C-ordered matrices, which Fortran sees as their transposes.

from cpython.exc cimport PyErr_CheckSignals
from scipy.linalg.cython_blas cimport dgemv, dsyrk
from scipy.linalg.cython_lapack cimport dpotrf, dpotrs


cdef inline void multiply(const double* A, int n_rows, int n_columns, const double* x,
                          double* out) noexcept nogil:
    """out = A @ x"""
    cdef double one = 1, zero = 0
    cdef int step = 1
    dgemv("T", &n_columns, &n_rows, &one, <double*>A, &n_columns, <double*>x, &step,
          &zero, out, &step)


cdef inline void add_rows(const double* A, int n_rows, int n_columns,
                          const double* weights, double* out) noexcept nogil:
    """out += weights @ A"""
    cdef double one = 1
    cdef int step = 1
    dgemv("N", &n_columns, &n_rows, &one, <double*>A, &n_columns, <double*>weights,
          &step, &one, out, &step)


cdef inline void add_gram(const double* A, int n_rows, int n_columns,
                          double* out) noexcept nogil:
    """out += A.T @ A, in the upper triangle"""
    cdef double one = 1
    dsyrk("L", "N", &n_columns, &n_rows, &one, <double*>A, &n_columns, &one, out,
          &n_columns)


cdef inline int allow_interrupt(Py_ssize_t n_blocks, int n_columns) except -1 nogil:
    """Let Ctrl-C in a few times a second, while `add_gram` takes block after block."""
    if n_blocks % (1 + <Py_ssize_t>(2e7 / n_columns / (n_columns + 20))) == 0:
        with gil:
            PyErr_CheckSignals()
    return 0


cdef inline bint factorize(double* A, int size) noexcept nogil:
    """Replace the upper triangle by its Cholesky factor; False if there is none."""
    cdef int info
    dpotrf("L", &size, A, &size, &info)
    return info == 0


cdef inline void solve_factorized(double* factor, int size, double* x) noexcept nogil:
    cdef int info, one = 1
    dpotrs("L", &size, &one, factor, &size, x, &size, &info)
