package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// ProviderProgram is the file name of the Terraform provider.
const ProviderProgram = "terraform-provider-tenon"

// mirroredVersion is the version under which the mirror offers whichever build it is given.
const mirroredVersion = "0.1.0"

// providerAddresses are how Terraform and OpenTofu each expand the source tenon-sh/tenon.
func providerAddresses() []string {
	return []string{"registry.terraform.io/tenon-sh/tenon", "registry.opentofu.org/tenon-sh/tenon"}
}

func (s *Sandbox) writeTerraformConfig() error {
	const format = `disable_checkpoint = true

provider_installation {
  filesystem_mirror {
    path    = %q
    include = %[2]s
  }
  direct {
    exclude = %[2]s
  }
}
`
	config := fmt.Sprintf(format, s.path(mirrorDir), `["`+strings.Join(providerAddresses(), `", "`)+`"]`)
	return errors.Join(
		os.RemoveAll(s.path(mirrorDir)),
		os.Mkdir(s.path(mirrorDir), 0o750),
		os.WriteFile(s.path(terraformConfig), []byte(config), 0o600),
	)
}

// MirrorProvider makes terraform init and tofu init install this build of the provider, offline.
func (s *Sandbox) MirrorProvider(program string) error {
	program, err := filepath.Abs(program)
	if err != nil {
		return err
	}
	if _, err := os.Stat(program); err != nil {
		return fmt.Errorf("find the Terraform provider: %w", err)
	}
	for _, address := range providerAddresses() {
		dir := filepath.Join(s.path(mirrorDir), address, mirroredVersion, runtime.GOOS+"_"+runtime.GOARCH)
		if err := os.MkdirAll(dir, 0o750); err != nil {
			return err
		}
		if err := os.Symlink(program, filepath.Join(dir, ProviderProgram+"_v"+mirroredVersion)); err != nil && !errors.Is(err, os.ErrExist) {
			return err
		}
	}
	return nil
}
