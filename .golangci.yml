version: "2"

run:
  allow-parallel-runners: true

linters:
  default: none
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errcheck
    - errorlint
    - gochecknoinits
    - gocognit
    - godox
    - ineffassign
    - intrange
    - misspell
    - nolintlint
    - revive
    - staticcheck
    - unconvert
    - unused
    - usestdlibvars
  settings:
    depguard:
      rules:
        core-is-pure:
          files: ["**/internal/core/**", "!$test"]
          list-mode: lax
          allow: [github.com/tenon-sh/tenon/api/v1, github.com/tenon-sh/tenon/internal/core]
          deny:
            - {pkg: github.com/tenon-sh/tenon, desc: the core imports nothing of ours but the API and itself}
            - {pkg: k8s.io/client-go/kubernetes, desc: decisions take a snapshot and use no client}
            - {pkg: k8s.io/client-go/rest, desc: decisions take a snapshot and use no client}
            - {pkg: k8s.io/client-go/dynamic, desc: decisions take a snapshot and use no client}
            - {pkg: k8s.io/client-go/tools, desc: decisions take a snapshot and use no client}
            - {pkg: sigs.k8s.io/controller-runtime, desc: decisions take a snapshot and use no client}
            - {pkg: github.com/aws, desc: decisions take a snapshot and do not call AWS}
            - {pkg: net/http, desc: decisions do no I/O}
            - {pkg: os, desc: decisions do no I/O}
        aws-imports-core:
          files: ["**/internal/aws/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/tenon-sh/tenon/api/v1
            - github.com/tenon-sh/tenon/internal/core
            - github.com/tenon-sh/tenon/internal/aws
          deny:
            - {pkg: github.com/tenon-sh/tenon, desc: aws imports only core}
        kube-imports-aws:
          files: ["**/internal/kube/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/tenon-sh/tenon/api/v1
            - github.com/tenon-sh/tenon/internal/core
            - github.com/tenon-sh/tenon/internal/aws
            - github.com/tenon-sh/tenon/internal/kube
          deny:
            - {pkg: github.com/tenon-sh/tenon, desc: kube imports only core and aws}
        controller-knows-no-front-end:
          files: ["**/controller/**"]
          deny:
            - {pkg: github.com/tenon-sh/tenon/internal/frontend, desc: front ends call the controller and not the reverse}
            - {pkg: github.com/tenon-sh/tenon/internal/cli, desc: front ends call the controller and not the reverse}
        reconcilers-are-private:
          files: ["!**/controller/**", "!**/test/simulation/**"]
          deny:
            - {pkg: github.com/tenon-sh/tenon/internal/controller, desc: use package controller}
        frontend-knows-no-command:
          files: ["**/internal/frontend/**"]
          deny:
            - {pkg: github.com/tenon-sh/tenon/internal/cli, desc: they call internal/frontend and not the reverse}
            - {pkg: github.com/tenon-sh/tenon/provider, desc: they call internal/frontend and not the reverse}
            - {pkg: github.com/tenon-sh/tenon/crossplane, desc: they call internal/frontend and not the reverse}
        api-stands-alone:
          files: ["**/api/v1/**", "!$test"]
          deny:
            - {pkg: github.com/tenon-sh/tenon, desc: the API imports nothing of ours}
        product-has-no-test-mode:
          files:
            - "!$test"
            - "!**/internal/sandbox/**"
            - "!**/cmd/tenon-sandbox/**"
            - "!${base-path}/tools/**"
            - "!${base-path}/test/**"
          deny:
            - {pkg: github.com/tenon-sh/tenon/internal/sandbox, desc: the sandbox is linked into tenon-sandbox alone}
            - {pkg: github.com/tenon-sh/tenon/test, desc: test helpers are not linked into programs}
        product-builds-for-windows:
          files:
            - "!$test"
            - "!**/internal/sandbox/**"
            - "!**/cmd/**"
            - "!${base-path}/tools/**"
            - "!**/internal/kube/probe/caller.go"
            - "!${base-path}/test/**"
            - "!**/bench/**"
          deny:
            - {pkg: syscall, desc: most of it differs between Linux and macOS and Windows}
            - {pkg: golang.org/x/sys, desc: most of it differs between Linux and macOS and Windows}
        observer-shares-no-code:
          files: ["**/test/soak/observer/**"]
          deny:
            - {pkg: github.com/tenon-sh/tenon, desc: the observer must not share a mistake with the controller}
        karpenter-is-a-peer:
          files: ["!**/bench/**"]
          deny:
            - {pkg: sigs.k8s.io/karpenter, desc: only the bench module imports Karpenter}
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: exported
          arguments: [disableStutteringCheck, disableChecksOnConstants]
        - name: file-length-limit
          arguments: [{max: 500}]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration
  exclusions:
    generated: strict
    rules:
      - {path: _test\.go, linters: [gocognit]}
      # Exceptions stand here and not in nolint comments, which the linter reads from the checkout that filled its cache.
      - {path: bootstrap/mime\.go, linters: [errorlint], text: comparing with ==}
      # crossplane-runtime takes only the older recorder.
      - {path: crossplane/run\.go, linters: [staticcheck], text: GetEventRecorderFor}
      - {linters: [errcheck], text: '\.Close` is not checked'}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
