package launch_test

import (
	"os"
	"testing"

	"github.com/tenon-sh/tenon/test/harness"
)

var suite = harness.Shared(harness.Options{Controller: true})

func TestMain(m *testing.M) { os.Exit(suite.Run(m)) }
