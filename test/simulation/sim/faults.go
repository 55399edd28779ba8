package sim

import (
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/simulation/sim/standin"
)

// Image is an AMI's ID, or the alias of a release such as FirstRelease.
type Image string

// ImageFault makes an image bad.
type ImageFault = func(*awssim.ImageFault)

// CrashesPods makes every pod crash on the image's nodes, those of DaemonSets too.
func CrashesPods(f *awssim.ImageFault) { f.CrashesPods = true }

// NeverJoins keeps the image's instances from registering.
func NeverJoins(f *awssim.ImageFault) { f.NeverJoins = true }

// FailsAfter turns the image's nodes NotReady once they have been Ready for a while.
func FailsAfter(d time.Duration) ImageFault { return func(f *awssim.ImageFault) { f.FailsAfter = d } }

func faultOf(faults []ImageFault) awssim.ImageFault {
	var fault awssim.ImageFault
	for _, add := range faults {
		add(&fault)
	}
	return fault
}

// NewImage registers an image for amd64. Without faults it is a good one.
func (c *Cluster) NewImage(faults ...ImageFault) Image {
	return Image(c.AWS.AddImage(awssim.Image{Fault: faultOf(faults)}).ID)
}

// NewRelease publishes images for all architectures, which become al2023@latest, and returns the alias that pins them.
func (c *Cluster) NewRelease(faults ...ImageFault) Image {
	c.stir()
	return Image("al2023@" + c.AWS.PublishImage(faultOf(faults)).Version)
}

// SetImage points a class that is being built or edited at an image.
func SetImage(class *v1.EC2NodeClass, image Image) {
	class.Spec.AMIFamily = ""
	class.Spec.AMISelectorTerms = []v1.AMISelectorTerm{{Alias: v1.AMIAlias(image)}}
	if !strings.Contains(string(image), "@") {
		class.Spec.AMIFamily = v1.AMIFamily(awssim.AL2023)
		class.Spec.AMISelectorTerms = []v1.AMISelectorTerm{{ID: string(image)}}
	}
}

// Runs reports whether an instance was launched from the image.
func (i Image) Runs(instance *awssim.Instance) bool {
	_, release, isAlias := strings.Cut(string(i), "@")
	if isAlias {
		return instance.Image.Release == release
	}
	return instance.Image.ID == string(i)
}

// The ways in which a pod can fail.
const (
	Crashes     = standin.Crashes
	NeverReady  = standin.NeverReady
	NeverStarts = standin.NeverStarts
)

// Match selects pods by what they are and where they run.
type Match = func(standin.Placement) bool

// Break makes the pods fail that all the matches select, now and later, and returns the way to end that.
func (c *Cluster) Break(symptom standin.Symptom, matches ...Match) (mend func()) {
	return c.Kubelets.Break(standin.PodFault{Symptom: symptom, Hits: func(p standin.Placement) bool {
		return !slices.ContainsFunc(matches, func(match Match) bool { return !match(p) })
	}})
}

// App selects the pods of a workload.
func App(name string) Match {
	return func(p standin.Placement) bool { return p.Pod.Labels[AppLabel] == name }
}

// ThePod selects one pod, and not its successor.
func ThePod(pod *corev1.Pod) Match {
	return func(p standin.Placement) bool { return p.Pod.UID == pod.UID }
}

// CreatedFromNow selects the pods that are created from this second on.
func CreatedFromNow() Match {
	since := time.Now().Truncate(time.Second)
	return func(p standin.Placement) bool { return !p.Pod.CreationTimestamp.Time.Before(since) }
}

// OnImage selects the pods on nodes of an image.
func OnImage(image Image) Match {
	return func(p standin.Placement) bool { return image.Runs(&p.Machine.Instance) }
}

// OnLabel selects the pods on nodes with a label, such as corev1.LabelArchStable or corev1.LabelHostname.
func OnLabel(key, value string) Match {
	return func(p standin.Placement) bool { return p.Node.Labels[key] == value }
}

// SetCondition has a node report a condition. Ready=False makes its pods unready. Pressure taints it and evicts them.
func (c *Cluster) SetCondition(node string, kind corev1.NodeConditionType, status corev1.ConditionStatus) {
	c.T.Helper()
	c.Kubelets.Report(c.Machine(node), kind, status)
}

// SetConditionOnImage has each node that joins from an image report a condition some time later.
func (c *Cluster) SetConditionOnImage(image Image, after time.Duration, kind corev1.NodeConditionType, status corev1.ConditionStatus) {
	c.Kubelets.OnJoin = append(c.Kubelets.OnJoin, func(m *standin.Machine) {
		if image.Runs(&m.Instance) {
			c.After(after, func() { c.Kubelets.Report(m, kind, status) })
		}
	})
}

// Disconnect makes a node unreachable, and returns the way to reconnect it.
func (c *Cluster) Disconnect(node string) (reconnect func()) {
	c.T.Helper()
	return c.Kubelets.Silence(c.Machine(node))
}

// spotNotice is the warning that EC2 gives.
const spotNotice = 2 * time.Minute

// Reclaim has EC2 take a node's instance back. Tenon hears the warning only with Settings.
func (c *Cluster) Reclaim(node string) {
	c.T.Helper()
	c.stir()
	c.Note("EC2 reclaims %s", node)
	require.NoError(c.T, c.AWS.Reclaim(c.Machine(node).Instance.ID, spotNotice))
}
