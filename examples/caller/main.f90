! Runs the kernel on a Fortran array, on all CPU threads, and compares with the same steps in Fortran.
program main
  use kernels
  implicit none
  integer(c_size_t), parameter :: nx = 96, ny = 64
  real(c_double), parameter :: rate = 0.2_c_double
  ! As a target, the array may change in calls that it is not passed to.
  real(c_double), target :: u(nx, ny)
  real(c_double) :: v(nx, ny)
  type(c_ptr) :: heat
  integer :: step

  call random_number(u)
  v = u
  heat = heat_attach("threads"//c_null_char, c_loc(u), nx, ny)
  if (.not. c_associated(heat)) error stop
  do step = 1, 10
    if (heat_step(heat, rate, c_null_ptr) /= 0) error stop
    v(2:nx-1, 2:ny-1) = v(2:nx-1, 2:ny-1) + rate * (v(:nx-2, 2:ny-1) + v(3:, 2:ny-1) &
      + v(2:nx-1, :ny-2) + v(2:nx-1, 3:) - 4 * v(2:nx-1, 2:ny-1))
  end do
  if (heat_detach(heat) /= 0) error stop
  print '(a, es9.2)', "Difference: ", maxval(abs(u - v))
end program
