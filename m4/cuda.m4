# Finds the CUDA toolkit, which is optional.
AC_DEFUN([TRACKD_CUDA], [])
