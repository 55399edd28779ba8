package election

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/rand"
)

const (
	roleResident  = "resident"
	roleTemporary = "guest"
)

// Holder is a host as the Lease names it: role/level/name.
type Holder struct {
	// Resident is false for a temporary controller, which stays only for one operation.
	Resident bool
	// Level is the compatibility level that the host serves.
	Level int
	Name  string
}

// NewHolder names this process, differently each time.
func NewHolder(resident bool, level int) Holder {
	host, err := os.Hostname()
	if err != nil {
		host = "unknown"
	}
	return Holder{Resident: resident, Level: level, Name: host + "_" + rand.String(8)}
}

func (h Holder) String() string {
	role := roleTemporary
	if h.Resident {
		role = roleResident
	}
	return fmt.Sprintf("%s/%d/%s", role, h.Level, h.Name)
}

// ParseHolder reads a Lease's holder. One in an unknown form counts as a resident, so that temporary controllers keep out of its way.
func ParseHolder(identity string) Holder {
	parts := strings.SplitN(identity, "/", 3)
	if len(parts) != 3 {
		return Holder{Resident: true, Name: identity}
	}
	level, _ := strconv.Atoi(parts[1])
	return Holder{Resident: parts[0] != roleTemporary, Level: level, Name: parts[2]}
}
