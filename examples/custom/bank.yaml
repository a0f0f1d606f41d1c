# A workload of your own: generated tables, weighted operations, and values carried between statements.
name: bank
targets: [db]
workloads:
  - use: sql
    label: bank
    with:
      session: [SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED]
      tables:
        account:
          create: CREATE TABLE account (id INT PRIMARY KEY, owner VARCHAR(80), balance DECIMAL(12,2) NOT NULL)
          rows: 100000
          columns:
            id: { sequence: 1 }
            owner: { string: [5, 20] }
            balance: { decimal: [100.00, 5000.00] }
        payment:
          create: >
            CREATE TABLE payment (id BIGINT AUTO_INCREMENT PRIMARY KEY, account INT NOT NULL,
            amount DECIMAL(12,2) NOT NULL, shop VARCHAR(80), city VARCHAR(80))
      vars:
        account: { int: [1, 100000], distribution: zipfian }
      operations:
        look:
          weight: 3
          steps:
            - SELECT owner, balance FROM account WHERE id = :account
        pay:
          transaction: true
          vars:
            amount: { decimal: [0.50, 80.00] }
            shop: { csv: shops.csv, column: name }
            city: { csv: shops.csv, column: city }
          steps:
            - {
                sql: "SELECT balance FROM account WHERE id = :account FOR UPDATE",
                capture: { balance: balance },
              }
            - UPDATE account SET balance = :balance - :amount WHERE id = :account
            - sql: INSERT INTO payment (account, amount, shop, city) VALUES (:account, :amount, :shop, :city)
              capture: { payment: insertId }
            - SELECT amount FROM payment WHERE id = :payment
