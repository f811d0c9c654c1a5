C     Fixed form, with mpif.h, and one routine on buffers of two types.
      PROGRAM MAIN
      IMPLICIT NONE
      INCLUDE 'mpif.h'
      INTEGER RANK, TOTAL, IERR
      DOUBLE PRECISION X(2)
      CALL MPI_INIT(IERR)
      CALL MPI_COMM_RANK(MPI_COMM_WORLD, RANK, IERR)
      X = RANK
      CALL MPI_ALLREDUCE(RANK, TOTAL, 1, MPI_INTEGER, MPI_SUM,
     &                   MPI_COMM_WORLD, IERR)
      CALL MPI_ALLREDUCE(MPI_IN_PLACE, X, 2, MPI_DOUBLE_PRECISION,
     &                   MPI_MAX, MPI_COMM_WORLD, IERR)
      IF (TOTAL .NE. 3 .OR. X(2) .NE. 2 .OR. MPI_WTICK() .LE. 0) STOP 1
      CALL MPI_FINALIZE(IERR)
      IF (RANK .EQ. 0) PRINT '(A)', 'right'
      END
