// Command reference writes the manual's pages on the API and the command line.
package main

//go:generate go run . ../../docs/reference

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

const notice = "<!-- Written by make generate-all. Edit the source instead. -->\n\n"

func main() {
	api, err := apiPage()
	if err == nil {
		err = errors.Join(write("api.md", api), write("cli.md", cliPage()))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func write(name, page string) error {
	return os.WriteFile(filepath.Join(os.Args[1], name), []byte(notice+page), 0o644)
}
