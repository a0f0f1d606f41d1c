# Settings for the service and a lab. Copy this to aws.yaml, then: npx cdk deploy --all
lab:
  rds:
    - { name: rds-mysql, engine: mysql, version: "8.4" }
    - { name: rds-mariadb, engine: mariadb, version: "11.4", instanceClass: db.m7g.large, storage: gp3 }
  diskHosts: { instanceType: m7g.large, volumeGb: 500 }
