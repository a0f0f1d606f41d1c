# A lab with MySQL and PostgreSQL on like instances. Copy this to aws.yaml, then:
#   npx cdk deploy --all
#   dbswarm run --target rds-mysql --target rds-postgres --workload tpcb --set scale=50 --connections 32
lab:
  rds:
    - { name: rds-mysql, engine: mysql, version: "8.4" }
    - { name: rds-postgres, engine: postgres, version: "17" }
  diskHosts: false
