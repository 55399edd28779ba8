package daemon

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/tenon-sh/tenon/internal/sandbox"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
)

// Instance is an instance that is not terminated.
type Instance struct {
	ID           string            `json:"id"`
	Type         string            `json:"type"`
	Zone         string            `json:"zone"`
	ImageID      string            `json:"imageId"`
	Tags         map[string]string `json:"tags"`
	State        string            `json:"state"`
	CapacityType string            `json:"capacityType"`
	// JoinError says why the instance will never become a node.
	JoinError string `json:"joinError,omitempty"`
}

// Interruption takes a spot instance back after a notice.
type Interruption struct {
	InstanceID string        `json:"instanceId"`
	Notice     time.Duration `json:"notice"`
}

// Shortage makes launches fail for a while.
type Shortage struct {
	awssim.Launches
	For time.Duration `json:"for"`
}

type handlers struct{ box *sandbox.Sandbox }

func newHandler(box *sandbox.Sandbox, token string) http.Handler {
	mux := http.NewServeMux()
	h := handlers{box: box}
	ListInstances.serve(mux, h.instances)
	ListTemplates.serve(mux, h.templates)
	ListProfiles.serve(mux, h.profiles)
	PublishImage.serve(mux, h.publishImage)
	Interrupt.serve(mux, h.interrupt)
	SellOut.serve(mux, h.sellOut)
	return requireToken(token, mux)
}

func (h handlers) instances(struct{}) ([]Instance, error) {
	list := []Instance{}
	for _, i := range h.box.AWS.Instances() {
		view := Instance{ID: i.ID, Type: i.Type, Zone: i.Zone, ImageID: i.Image.ID, Tags: i.Tags, State: string(i.State), CapacityType: "on-demand"}
		if i.Spot {
			view.CapacityType = "spot"
		}
		if err := h.box.Kubelets.JoinError(i.ID); err != nil {
			view.JoinError = err.Error()
		}
		list = append(list, view)
	}
	return list, nil
}

func (h handlers) templates(struct{}) ([]awssim.LaunchTemplate, error) {
	return h.box.AWS.LaunchTemplates(), nil
}

func (h handlers) profiles(struct{}) ([]awssim.InstanceProfile, error) {
	return h.box.AWS.InstanceProfiles(), nil
}

func (h handlers) publishImage(text string) (string, error) {
	fault, err := awssim.ParseImageFault(text)
	if err != nil {
		return "", fmt.Errorf("--fault: %w", err)
	}
	return h.box.AWS.PublishImage(fault).Version, nil
}

func (h handlers) interrupt(i Interruption) (struct{}, error) {
	return struct{}{}, h.box.AWS.Reclaim(i.InstanceID, i.Notice)
}

func (h handlers) sellOut(s Shortage) (none struct{}, err error) {
	switch {
	case s.Zone != "" && !slices.Contains(awssim.Zones(), s.Zone):
		return none, fmt.Errorf("--zone: %q is not one of %v", s.Zone, awssim.Zones())
	case !slices.Contains([]string{"", "spot", "on-demand"}, s.CapacityType):
		return none, fmt.Errorf("--capacity-type: %q is neither spot nor on-demand", s.CapacityType)
	case s.For <= 0:
		return none, fmt.Errorf("--for: %s is not a time ahead; use one such as 10m", s.For)
	}
	lift := h.box.AWS.SellOut(awssim.Shortage{Launches: s.Launches})
	time.AfterFunc(s.For, lift)
	return none, nil
}
