-- A small shop. `qualify` is an ordinary name in MySQL 8.0, and a reserved word in 8.4.
CREATE TABLE customers (id INT PRIMARY KEY, email VARCHAR(80) NOT NULL UNIQUE, name VARCHAR(80) NOT NULL, `qualify` TINYINT NOT NULL);
CREATE TABLE products (id INT PRIMARY KEY, name VARCHAR(80) NOT NULL, category INT NOT NULL, price DECIMAL(8,2) NOT NULL, KEY by_category (category));
CREATE TABLE orders (id INT AUTO_INCREMENT PRIMARY KEY, code CHAR(20) NOT NULL UNIQUE, customer_id INT NOT NULL, created_at DATETIME NOT NULL, KEY by_customer (customer_id));
CREATE TABLE order_items (order_id INT NOT NULL, product_id INT NOT NULL, quantity INT NOT NULL, PRIMARY KEY (order_id, product_id), FOREIGN KEY (order_id) REFERENCES orders (id));
CREATE TABLE digits (d INT PRIMARY KEY);
INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
CREATE TABLE numbers (n INT PRIMARY KEY);
INSERT INTO numbers SELECT 1 + a.d + 10 * b.d + 100 * c.d + 1000 * e.d FROM digits a, digits b, digits c, digits e;
INSERT INTO customers SELECT n, CONCAT('customer', n, '@example.com'), CONCAT('Customer ', n), n % 2 FROM numbers WHERE n <= 1000;
INSERT INTO products SELECT n, CONCAT('Product ', n), n % 50, 1 + n / 10 FROM numbers WHERE n <= 1000;
INSERT INTO orders SELECT n, CONCAT('old-', n), 1 + n % 1000, '2026-01-01' + INTERVAL n MINUTE FROM numbers;
INSERT INTO order_items SELECT n, 1 + n % 1000, 1 + n % 3 FROM numbers;
DROP TABLE digits, numbers;
ANALYZE TABLE customers, products, orders, order_items;
