name: Database benchmark
on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read
  pull-requests: write

jobs:
  benchmark:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      # From another repository: OWNER/dbswarm@REF
      - uses: ./
        id: dbswarm
        with:
          job: examples/ci/gate.yaml
          url: ${{ vars.DBSWARM_URL }}
          api-key: ${{ secrets.DBSWARM_API_KEY }}
          # The first runs on main have no baseline yet.
          allow-inconclusive: ${{ github.event_name == 'push' }}
          junit: dbswarm.xml
          comment: true
      - if: always()
        uses: actions/upload-artifact@v5
        with:
          name: dbswarm-${{ steps.dbswarm.outputs.job-id }}
          path: dbswarm.xml
