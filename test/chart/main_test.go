// Package chart_test tests the Helm chart. Its roles are tested by every other
// package too, as the harness runs the controller under them.
package chart_test

import (
	"os"
	"testing"

	"github.com/tenon-sh/tenon/internal/sandbox"
	"github.com/tenon-sh/tenon/test/harness"
)

var suite = harness.Shared(harness.Options{Controller: true, Sandbox: sandbox.Config{APIServerOnly: true}})

func TestMain(m *testing.M) { os.Exit(suite.Run(m)) }
