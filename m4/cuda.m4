# Finds the CUDA toolkit, which is optional. HAVE_CUDA means that the emulator can be built, and CUDA_MODULE
# that the real module is built too.
AC_DEFUN([TRACKD_CUDA], [
AC_ARG_WITH([cuda],
  [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@], [use the CUDA 12 or 13 toolkit (default: if nvcc is found)])],
  [], [with_cuda=auto])
AC_ARG_WITH([cuda-architectures],
  [AS_HELP_STRING([--with-cuda-architectures=LIST],
    [GPUs to compile for, oldest first, with PTX for the last (default: 75,80,86,89,90); "no" builds only the
     tests' emulator])],
  [], [with_cuda_architectures=yes])
AS_IF([test "$with_cuda_architectures" = yes], [with_cuda_architectures=75,80,86,89,90])
AC_ARG_VAR([NVCC], [CUDA compiler])
AC_ARG_VAR([NVCCFLAGS], [CUDA compiler flags, such as -ccbin g++-12])

AS_CASE([$with_cuda],
  [no], [NVCC=],
  [yes|auto], [AC_PATH_PROG([NVCC], [nvcc], [], [$PATH:${CUDA_HOME:-/usr/local/cuda}/bin])],
  [NVCC=$with_cuda/bin/nvcc])

have_cuda=no
AS_IF([test -n "$NVCC"], [
  AC_MSG_CHECKING([for CUDA 12 or later, with cuBLAS])
  cat >conftest.cu <<EOF
#include <cublas_v2.h>
static_assert(CUBLAS_VER_MAJOR >= 12, "too old");
EOF
  AS_IF([$NVCC $NVCCFLAGS -c conftest.cu -o conftest.o >&AS_MESSAGE_LOG_FD 2>&1], [have_cuda=yes])
  rm -f conftest.cu conftest.o
  AC_MSG_RESULT([$have_cuda])
])
AS_CASE([$have_cuda,$with_cuda],
  [no,no|no,auto], [AC_MSG_NOTICE([building for CPUs only])],
  [no,*], [AC_MSG_ERROR([no working CUDA 12 or later with cuBLAS was found; see config.log])])

AS_IF([test $have_cuda = yes], [
  cuda_root=$(dirname "$(dirname "$(readlink -f "$(command -v "$NVCC")")")")
  test -d "$cuda_root/targets/$host_cpu-linux/include" && cuda_root=$cuda_root/targets/$host_cpu-linux
  # A distribution's own package is already on the compiler's paths.
  AS_IF([test "$cuda_root" != /usr], [
    CUDA_CPPFLAGS="-isystem $cuda_root/include"
    cuda_libdir=$cuda_root/lib64
    test -d "$cuda_libdir" || cuda_libdir=$cuda_root/lib
    CUDA_LDFLAGS="-L$cuda_libdir -R$cuda_libdir"
  ])
  for sm in $(echo "$with_cuda_architectures" | tr , ' '); do
    AS_CASE([$sm],
      [no], [],
      [7[[5-9]]|[[89]][[0-9]]|1[[0-9]][[0-9]]], [CUDA_GENCODE="$CUDA_GENCODE -gencode=arch=compute_$sm,code=sm_$sm"],
      [AC_MSG_ERROR(['$sm' is not a CUDA architecture from 75 on, such as 90])])
  done
  CUDA_GENCODE="$CUDA_GENCODE -gencode=arch=compute_$sm,code=compute_$sm"
])
AC_SUBST([CUDA_CPPFLAGS])
AC_SUBST([CUDA_LDFLAGS])
AC_SUBST([CUDA_GENCODE])
AM_CONDITIONAL([HAVE_CUDA], [test $have_cuda = yes])
AM_CONDITIONAL([CUDA_MODULE], [test $have_cuda = yes && test "$with_cuda_architectures" != no])
# The tests' watched emulator takes the compiler's hooks for a sanitizer, so it cannot be built beside a real one.
AS_CASE(["$CFLAGS $CXXFLAGS"], [*-fsanitize=*], [watched_emulator=no], [watched_emulator=$have_cuda])
AS_IF([test $watched_emulator = yes], [AC_DEFINE([HAVE_WATCHED_EMULATOR], [1], [Whether cuda_watched.so is built.])])
AM_CONDITIONAL([WATCHED_EMULATOR], [test $watched_emulator = yes])
])
