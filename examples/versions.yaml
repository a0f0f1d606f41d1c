# Four server versions on like hardware. Short intervals show the dips that a mean hides.
name: versions
targets: [mariadb-10.4, mariadb-11.4, mysql-5.7, mysql-8.0]
workloads:
  - use: oltp_read_write
    with: { tableSize: 1.5M, randType: special }
connections: 64
duration: 30s
reportInterval: 2s
cooldown: 15s
