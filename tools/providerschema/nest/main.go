// Command nest filters the provider's schema through providerschema.Nest, so that its reference pages list every field.
package main

import (
	"io"
	"log"
	"os"

	"github.com/tenon-sh/tenon/tools/providerschema"
)

func main() {
	text, err := io.ReadAll(os.Stdin)
	if err == nil {
		text, err = providerschema.Nest(text)
	}
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	if err != nil {
		log.Fatal(err)
	}
}
