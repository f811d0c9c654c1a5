! Every way in which a Fortran argument differs from C's, through `use mpi`, on 3 ranks.
module callbacks
  use mpi
  implicit none
  integer :: handled = 0, deleted = 0
contains
  subroutine append_digits(in, inout, count, datatype)
    integer :: count, datatype, in(count), inout(count)
    call check(datatype == MPI_INTEGER, 'the datatype of an operator')
    inout = in * 10**(1 + int(log10(inout + 0.5))) + inout
  end subroutine

  subroutine on_error(comm, code)
    integer :: comm, code
    if (comm == MPI_COMM_WORLD) handled = code
  end subroutine

  subroutine on_delete(comm, keyval, value, state, ierror)
    integer :: comm, keyval, ierror
    integer(MPI_ADDRESS_KIND) :: value, state
    if (comm /= MPI_COMM_NULL .and. keyval /= MPI_KEYVAL_INVALID) deleted = deleted + int(value - state)
    ierror = MPI_SUCCESS
  end subroutine

  subroutine check(holds, what)
    logical :: holds
    character(*) :: what
    if (.not. holds) error stop what
  end subroutine
end module

program main
  use callbacks
  implicit none
  integer :: rank, n, i, e, op, datatype, comm, info, keyval, handler
  integer :: requests(2), status(MPI_STATUS_SIZE), statuses(MPI_STATUS_SIZE, 2), indices(2), sent(3), got(3)
  integer, volatile :: cell
  integer(MPI_ADDRESS_KIND) :: address(1), lb, extent, value
  integer(MPI_COUNT_KIND) :: bytes
  logical :: flag, periods(1)
  double precision :: field(4, 4), pair(2), start
  real(selected_real_kind(30)) :: quad(2)
  complex(kind(1d0)) :: z
  character(MPI_MAX_ERROR_STRING) :: text

  call MPI_Init_thread(MPI_THREAD_FUNNELED, n, e)
  start = MPI_Wtime()
  call MPI_Comm_rank(comm=MPI_COMM_WORLD, rank=rank, ierror=e)
  call check(n == MPI_THREAD_FUNNELED .and. e == MPI_SUCCESS, 'start-up')
  call MPI_Pcontrol(1)

  call MPI_Op_create(append_digits, .false., op, e)
  call PMPI_Scan(rank + 1, n, 1, MPI_INTEGER, op, MPI_COMM_WORLD, e)
  call check(n == 123 / 10**(2 - rank), 'an ordered operator')
  pair = [dble(mod(rank, 2)), dble(rank)]
  call MPI_Allreduce(MPI_IN_PLACE, pair, 1, MPI_2DOUBLE_PRECISION, MPI_MINLOC, MPI_COMM_WORLD, e)
  flag = rank == 1
  call MPI_Allreduce(MPI_IN_PLACE, flag, 1, MPI_LOGICAL, MPI_LOR, MPI_COMM_WORLD, e)
  call MPI_Allreduce((0d0, 1d0), z, 1, MPI_DOUBLE_COMPLEX, MPI_PROD, MPI_COMM_WORLD, e)
  call check(all(pair == 0) .and. flag .and. z == (0d0, -1d0), 'predefined operators')
  quad = [1 + rank * epsilon(quad), -1.5 * real(rank + 1, kind(quad))]
  call MPI_Allreduce(MPI_IN_PLACE, quad(1), 1, MPI_REAL16, MPI_MAX, MPI_COMM_WORLD, e)
  call MPI_Allreduce(MPI_IN_PLACE, quad(2), 1, MPI_REAL16, MPI_PROD, MPI_COMM_WORLD, e)
  call MPI_Reduce_local(-1 + 0 * quad, quad, 2, MPI_REAL16, MPI_SUM, e)
  call check(all(quad == [2 * epsilon(quad), -21.25 + 0 * quad(1)]), 'quadruple precision')

  sent = [(10 * rank + i, i = 0, 2)]
  call MPI_Alltoallw(sent, [1, 1, 1], [0, 4, 8], [(MPI_INTEGER, i = 1, 3)], &
                     got, [1, 1, 1], [8, 4, 0], [(MPI_INTEGER4, i = 1, 3)], MPI_COMM_WORLD, e)
  call check(all(got == [20, 10, 0] + rank), 'lists of handles')

  call MPI_Type_create_subarray(2, [4, 4], [1, 4], [1, 0], MPI_ORDER_FORTRAN, MPI_DOUBLE_PRECISION, datatype, e)
  call MPI_Type_commit(datatype, e)
  call MPI_Type_get_extent(datatype, lb, extent, e)
  call MPI_Type_size_x(datatype, bytes, e)
  field = rank
  call MPI_Bcast(field, 1, datatype, 2, MPI_COMM_WORLD, e)
  call check(lb == 0 .and. extent == 128 .and. bytes == 32 .and. all(field(2, :) == 2) .and. all(field(3, :) == rank), 'a row')
  call MPI_Get_address(cell, address(1), e)
  call MPI_Type_create_struct(1, [1], address, [MPI_INTEGER], datatype, e)
  call MPI_Type_commit(datatype, e)
  cell = rank
  call MPI_Bcast(MPI_BOTTOM, 1, datatype, 1, MPI_COMM_WORLD, e)
  call check(cell == 1 .and. MPI_Aint_diff(MPI_Aint_add(address(1), extent), address(1)) == extent, 'addresses')

  requests(1) = MPI_REQUEST_NULL
  call MPI_Recv_init(got, 3, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, requests(2), e)
  do i = 1, 3
    call MPI_Start(requests(2), e)
    call MPI_Send(sent, i, MPI_INTEGER, mod(rank + 1, 3), i, MPI_COMM_WORLD, e)
    if (i == 1) call MPI_Waitany(2, requests, indices(1), statuses(:, 1), e)
    if (i == 2) call MPI_Waitsome(2, requests, n, indices, statuses, e)
    if (i == 3) call MPI_Waitall(2, requests, statuses, e)
    status = statuses(:, merge(2, 1, i == 3))
    call MPI_Get_count(status, MPI_INTEGER, n, e)
    call check(indices(1) == 2 .and. n == i .and. status(MPI_TAG) == i .and. status(MPI_SOURCE) == mod(rank + 2, 3), 'statuses')
  end do
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE, e)
  call check(all(MPI_STATUSES_IGNORE == 0) .and. all(MPI_STATUS_IGNORE == 0), 'ignored statuses')

  call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [rank], MPI_UNWEIGHTED, 1, [rank], MPI_UNWEIGHTED, &
                                      MPI_INFO_NULL, .false., comm, e)
  call MPI_Dist_graph_neighbors_count(comm, n, i, flag, e)
  call check(.not. flag, 'no weights')
  call MPI_Cart_create(MPI_COMM_WORLD, 1, [3], [.true.], .true., comm, e)
  call MPI_Cart_get(comm, 1, sent, periods, got, e)
  call check(periods(1) .and. got(1) == rank, 'logicals')

  call MPI_Info_create(info, e)
  call MPI_Info_set(info, ' colour ', 'deep blue  ', e)
  text = repeat('x', len(text))
  n = len(text)
  call MPI_Info_get_string(info, 'colour', n, text, flag, e)
  call check(flag .and. n == 9 .and. text == 'deep blue', 'strings')

  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, flag, e)
  call check(flag .and. value == huge(n), 'a predefined attribute')
  call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, on_delete, keyval, 2_MPI_ADDRESS_KIND**40, e)
  call MPI_Comm_set_attr(comm, keyval, 2_MPI_ADDRESS_KIND**40 + 5, e)
  call MPI_Comm_dup(comm, n, e)
  call MPI_Comm_free(n, e)
  call check(deleted == 5 .and. n == MPI_COMM_NULL, 'attributes')

  call MPI_Comm_create_errhandler(on_error, handler, e)
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler, e)
  call MPI_Send(sent, 1, MPI_INTEGER, 3, 0, MPI_COMM_WORLD, i)
  call MPI_Error_string(i, text, n, e)
  call check(i == MPI_ERR_RANK .and. handled == i .and. n == len_trim(text) .and. index(text, 'no rank 3') > 0, 'errors')

  call check(MPI_Wtime() >= start .and. start > 0, 'the clock')
  call MPI_Finalize(e)
  if (rank == 0) print '(a)', 'right'
end program
