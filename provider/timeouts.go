package provider

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	tfschema "github.com/hashicorp/terraform-plugin-framework/resource/schema"
)

// defaultTimeouts holds a resource's default timeouts, by operation.
type defaultTimeouts map[string]time.Duration

func (d defaultTimeouts) block(ctx context.Context) map[string]tfschema.Block {
	describe := func(operation string) string {
		return fmt.Sprintf("How long to wait for the %s operation. The default is `%dm`.", operation, int(d[operation].Minutes()))
	}
	return map[string]tfschema.Block{"timeouts": timeouts.Block(ctx, timeouts.Opts{
		Create: true, CreateDescription: describe("create"),
		Update: true, UpdateDescription: describe("update"),
		Delete: true, DeleteDescription: describe("delete"),
	})}
}

// of returns the operation's timeout from the resource's timeouts block, or else its default.
func (d defaultTimeouts) of(resource attributes, operation string) time.Duration {
	return attributesOf(resource["timeouts"]).duration(operation, d[operation])
}
