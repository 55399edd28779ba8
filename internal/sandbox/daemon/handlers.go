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

// Template is a launch template.
type Template struct {
	ID   string            `json:"id"`
	Name string            `json:"name"`
	Tags map[string]string `json:"tags"`
}

// Profile is an instance profile that the account did not start with.
type Profile struct {
	Name string            `json:"name"`
	Role string            `json:"role"`
	Tags map[string]string `json:"tags"`
}

// Interruption takes a spot instance back after a notice.
type Interruption struct {
	InstanceID string        `json:"instanceId"`
	Notice     time.Duration `json:"notice"`
}

// Shortage makes launches fail for a while. An empty field selects all.
type Shortage struct {
	Type         string        `json:"type"`
	Zone         string        `json:"zone"`
	CapacityType string        `json:"capacityType"`
	For          time.Duration `json:"for"`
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

func (h handlers) templates(struct{}) ([]Template, error) {
	list := []Template{}
	for _, t := range h.box.AWS.LaunchTemplates() {
		list = append(list, Template{ID: t.ID, Name: t.Name, Tags: t.Tags})
	}
	return list, nil
}

func (h handlers) profiles(struct{}) ([]Profile, error) {
	list := []Profile{}
	for _, p := range h.box.AWS.InstanceProfiles() {
		list = append(list, Profile{Name: p.Name, Role: p.Role, Tags: p.Tags})
	}
	return list, nil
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
	lift := h.box.AWS.SellOut(awssim.Shortage{Launches: awssim.Launches{Type: s.Type, Zone: s.Zone, CapacityType: s.CapacityType}})
	time.AfterFunc(s.For, lift)
	return none, nil
}
