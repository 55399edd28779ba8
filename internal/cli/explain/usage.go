package explain

import (
	"fmt"

	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// Usage is what pods request of some nodes. CPU is in thousandths and memory in bytes.
type Usage struct {
	Pods              int   `json:"pods"`
	CPURequested      int64 `json:"cpuRequested"`
	CPUAllocatable    int64 `json:"cpuAllocatable"`
	MemoryRequested   int64 `json:"memoryRequested"`
	MemoryAllocatable int64 `json:"memoryAllocatable"`
}

// Add counts one more node.
func (u *Usage) Add(n *cluster.Node) {
	u.Pods += len(n.Pods)
	u.CPURequested += n.Requested.CPU
	u.CPUAllocatable += n.Allocatable().CPU
	u.MemoryRequested += n.Requested.Memory
	u.MemoryAllocatable += n.Allocatable().Memory
}

// CPUShare returns the requested share of CPU, such as 40%.
func (u *Usage) CPUShare() string { return percentOf(u.CPURequested, u.CPUAllocatable) }

// MemoryShare is CPUShare for memory.
func (u *Usage) MemoryShare() string { return percentOf(u.MemoryRequested, u.MemoryAllocatable) }

func percentOf(part, whole int64) string {
	return fmt.Sprintf("%.0f%%", 100*float64(part)/float64(max(whole, 1)))
}
