# Lets Ctrl-C, or a failure in another thread, stop a kernel that holds no GIL.

cdef enum:
    CYCLES_BETWEEN_CHECKS = 200000000


@cython.final
cdef class Poller:
    cdef object check
    cdef int64_t spent

    def __cinit__(self, check=None):
        self.check = check

    cdef inline int spend(self, int64_t cycles) except -1 nogil:
        """Account for roughly this much work, and raise if the call should end."""
        self.spent += cycles
        if self.spent > CYCLES_BETWEEN_CHECKS:
            self.poll()
        return 0

    cdef int poll(self) except -1 with gil:
        self.spent = 0
        PyErr_CheckSignals()
        if self.check is not None:
            self.check()
        return 0
