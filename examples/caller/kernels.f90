! The functions of kernels.rs, which documents them. Each status is zero after success.
module kernels
  use, intrinsic :: iso_c_binding
  implicit none

  interface
    type(c_ptr) function heat_attach(backend, u, nx, ny) bind(c)
      import
      character(kind=c_char), intent(in) :: backend(*)
      type(c_ptr), value :: u
      integer(c_size_t), value :: nx, ny
    end function

    integer(c_int) function heat_step(heat, rate, stream) bind(c)
      import
      type(c_ptr), value :: heat, stream
      real(c_double), value :: rate
    end function

    integer(c_int) function heat_detach(heat) bind(c)
      import
      type(c_ptr), value :: heat
    end function
  end interface
end module
