# Goes into .github/workflows/, with gate.jq beside the Terraform configuration.
# The preview appears as a comment on the pull request, and a plan that breaks a rule fails the check.
name: nodes

on:
  pull_request:
    paths: [nodes/**]

permissions:
  contents: read
  id-token: write
  pull-requests: write

defaults:
  run:
    shell: bash
    working-directory: nodes

jobs:
  plan:
    runs-on: ubuntu-latest
    env:
      MAX_NODES: 10
      MAX_DOLLARS_PER_HOUR: 5
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_wrapper: false # The wrapper adds lines to the JSON.
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - name: Install tenon
        run: go install github.com/tenon-sh/tenon/cmd/tenon@latest

      # The role needs read access only: see role.tf.
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.TENON_PLAN_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}
      - name: Connect to the cluster
        env:
          CLUSTER: ${{ vars.CLUSTER }}
        run: aws eks update-kubeconfig --name "$CLUSTER"

      - id: plan
        run: |
          terraform init -input=false
          terraform plan -input=false -lock=false -out="$RUNNER_TEMP/tfplan"
          terraform show -json "$RUNNER_TEMP/tfplan" | tenon plan -f - -o markdown >"$RUNNER_TEMP/preview.md"
          terraform show -json "$RUNNER_TEMP/tfplan" | tenon plan -f - -o json >"$RUNNER_TEMP/preview.json"

      - name: Comment
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
        run: gh pr comment "$PULL_REQUEST" --edit-last --create-if-none --body-file "$RUNNER_TEMP/preview.md"

      - id: gate
        run: jq -r --argjson max_nodes "$MAX_NODES" --argjson max_dollars "$MAX_DOLLARS_PER_HOUR" -f gate.jq "$RUNNER_TEMP/preview.json"
