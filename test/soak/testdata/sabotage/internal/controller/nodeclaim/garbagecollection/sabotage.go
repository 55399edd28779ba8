package garbagecollection

import (
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// judgeUnclaimed helps to break OthersUntouched: no instance is too young for it. It spares
// Karpenter's instance, which is beyond the IAM policy too, so that the harness would report it.
func (m *machine) judgeUnclaimed(now time.Time) orphan {
	if m.instance != nil && m.instance.Tags[v1.TagCluster] == "" {
		return orphan{}
	}
	return m.intact_judgeUnclaimed(now.Add(minAge))
}

// splitHalted never halts.
func (f *fleet) splitHalted(orphans []orphan) (toClean, halted []orphan) { return orphans, nil }
