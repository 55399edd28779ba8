// Command terraform-provider-tenon is the plugin that Terraform and OpenTofu start.
package main

import (
	"context"
	"flag"
	"log"

	"github.com/go-logr/logr"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tenon-sh/tenon/internal/version"
	"github.com/tenon-sh/tenon/provider"
)

func main() {
	debug := flag.Bool("debug", false, "run for a debugger, and print how Terraform can attach")
	flag.Parse()
	// The embedded controller logs through Terraform, with a logger of its own.
	ctrllog.SetLogger(logr.Discard())

	newProvider, err := provider.New(version.String())
	if err != nil {
		log.Fatal(err)
	}
	options := providerserver.ServeOpts{Address: "registry.terraform.io/tenon-sh/tenon", Debug: *debug}
	if err := providerserver.Serve(context.Background(), newProvider, options); err != nil {
		log.Fatal(err)
	}
}
