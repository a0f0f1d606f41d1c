# Loops, conditions, child rows, a procedure, a trigger and invariants: selling seats for shows.
name: tickets
targets: [db]
workloads:
  - use: sql
    label: tickets
    with:
      isolation: read-committed
      tables:
        gig:
          create: CREATE TABLE gig (id INT PRIMARY KEY, seats INT NOT NULL, sold INT NOT NULL DEFAULT 0)
          rows: 200
          columns:
            id: { sequence: 1 }
            seats: { children: seat }
          reset: { changed: sold > 0, set: sold = 0 }
        seat:
          create: >
            CREATE TABLE seat (gig INT, number INT, price DECIMAL(6,2) NOT NULL, booking BIGINT,
            PRIMARY KEY (gig, number))
          per: gig
          rows: [100, 300]
          columns:
            gig: { parent: id }
            number: { position: 1 }
            price: { expr: "if(:number <= 20, 79.90, 34.50)" }
          triggers: >
            CREATE TRIGGER count_sold AFTER UPDATE ON seat FOR EACH ROW
            UPDATE gig SET sold = sold + 1 WHERE id = NEW.gig
          reset: { changed: booking IS NOT NULL, set: booking = NULL }
        booking:
          create: CREATE TABLE booking (id BIGINT AUTO_INCREMENT PRIMARY KEY, total DECIMAL(8,2) NOT NULL)
      procedures: |
        CREATE PROCEDURE free_seats(IN wanted INT)
        BEGIN
          SELECT seats - sold AS free FROM gig WHERE id = wanted;
        END
      vars:
        gig: { int: [1, 200] }
      operations:
        look:
          readOnly: true
          steps: CALL free_seats(:gig)
        book:
          transaction: true
          keepVars: true
          vars:
            party: { int: [1, 4] }
          steps:
            - sql: >
                SELECT number, price FROM seat WHERE gig = :gig AND booking IS NULL
                ORDER BY number LIMIT :party FOR UPDATE
              capture: { number: number, price: price }
              rows: free
            - if: count(free) < :party
              steps:
                - count: { sold_out: 1 }
                - rollback: true
            - set: { total: sum(free.price) }
            - sql: INSERT INTO booking (total) VALUES (:total)
              capture: { booking: insertId }
            - forEach: free
              sql: UPDATE seat SET booking = :booking WHERE gig = :gig AND number = :number
      invariants:
        sold seats are counted: >
          SELECT id FROM gig WHERE sold <> (SELECT COUNT(booking) FROM seat WHERE seat.gig = gig.id)
        bookings cost what their seats do: >
          SELECT b.id FROM booking b JOIN seat s ON s.booking = b.id GROUP BY b.id, b.total
          HAVING SUM(s.price) <> b.total
      shares:
        bookings turned away: { count: sold_out, among: book, min: 0, max: 0.05 }
