! Passes values around a ring with a neighbor exchange, while a nonblocking barrier is under way.
!
!   mpifort ring.f90 -o ring && mpiexec -n 4 ./ring
program ring
  use mpi
  implicit none
  integer :: comm, barrier, rank, ranks, step, ierror
  integer :: held(2), arrived(2), total

  call MPI_Init(ierror)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
  call MPI_Cart_create(MPI_COMM_WORLD, 1, [ranks], [.true.], .false., comm, ierror)
  call MPI_Comm_rank(comm, rank, ierror)
  call MPI_Ibarrier(comm, barrier, ierror)

  ! One value travels down the ring, and one up, so each rank sees them all twice.
  held = rank + 1
  total = 0
  do step = 1, ranks
    call MPI_Neighbor_alltoall(held, 1, MPI_INTEGER, arrived, 1, MPI_INTEGER, comm, ierror)
    held = arrived(2:1:-1)
    total = total + sum(held)
  end do
  call MPI_Wait(barrier, MPI_STATUS_IGNORE, ierror)

  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, comm, ierror)
  if (any(held /= rank + 1) .or. total /= ranks**2 * (ranks + 1)) call MPI_Abort(comm, 1, ierror)
  if (rank == 0) print '(a, i0, a, i0)', 'ranks: ', ranks, ', total: ', total

  call MPI_Comm_free(comm, ierror)
  call MPI_Finalize(ierror)
end program
