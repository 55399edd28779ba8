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

// apply limits ctx to the operation's timeout from the resource's timeouts block, or else to its default.
func (d defaultTimeouts) apply(ctx context.Context, resource attributes, operation string) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, attributesOf(resource["timeouts"]).duration(operation, d[operation]))
}
