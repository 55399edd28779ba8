package live

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/aws/profiles"
	"github.com/tenon-sh/tenon/internal/aws/templates"
)

const (
	instanceType = "t3.medium"
	// dollarsAnHour is over three times that type's list price in us-east-1, to cover dearer regions and the disk.
	dollarsAnHour = 0.15
	// cleanUpTime is how long the controller gets to clean up, and directTime how long the test then gets.
	cleanUpTime, directTime = 10 * time.Minute, 5 * time.Minute
)

var errCap = errors.New("the spending cap would be passed")

// meter holds every instance that the test has had, by ID.
type meter map[string]instances.Instance

// worstCase charges each instance until the latest end of clean-up, even one that
// has ended, and one more for a launch that EC2 does not show yet.
func (m meter) worstCase(now time.Time) float64 {
	total := cleanUpTime + directTime
	for _, i := range m {
		total += now.Sub(i.LaunchedAt) + cleanUpTime + directTime
	}
	return total.Hours() * dollarsAnHour
}

// checkSpending fails, too, if it cannot tell.
func (s *smoke) checkSpending(ctx context.Context) error {
	if err := s.read(ctx); err != nil {
		return err
	}
	if worst := s.meter.worstCase(time.Now()); worst > s.maxDollars {
		return fmt.Errorf("%w: going on could cost $%.3f, and the cap is $%.3f", errCap, worst, s.maxDollars)
	}
	return nil
}

func (s *smoke) read(ctx context.Context) error {
	found, err := instances.Describe(ctx, s.aws.EC2, aws.Filter("tag:"+v1.TagNodePool, s.name), s.identity.Filters()...)
	for _, i := range found {
		s.meter[i.ID] = i
	}
	return err
}

// cleanUp deletes the objects, and then removes from AWS by itself whatever the controller has left, which fails the test.
func (s *smoke) cleanUp(ctx context.Context, stopController func() error) error {
	s.logf("Cleaning up")
	class, pool, app := s.objects()
	patient, cancel := context.WithTimeout(ctx, cleanUpTime)
	defer cancel()
	err := errors.Join(s.remove(patient, app), s.remove(patient, pool), s.remove(patient, class), stopController())

	ctx, cancel = context.WithTimeout(ctx, directTime)
	defer cancel()
	left, sweepErr := s.sweep(ctx)
	if len(left) > 0 {
		err = errors.Join(err, fmt.Errorf("the controller left %v behind", left))
	}
	if sweepErr != nil {
		sweepErr = fmt.Errorf("remove by hand what is tagged %s=%s: %w", v1.TagNodeClass, s.name, sweepErr)
	}
	return errors.Join(err, sweepErr)
}

func (s *smoke) remove(ctx context.Context, object client.Object) error {
	for ; ctx.Err() == nil; time.Sleep(s.poll) {
		if err := s.kube.Delete(ctx, object); err != nil && client.IgnoreNotFound(err) == nil {
			return nil
		}
	}
	return fmt.Errorf("%T %s did not go", object, s.name)
}

// sweep removes the test's instances, templates and profile, and says what it found.
func (s *smoke) sweep(ctx context.Context) (found []string, err error) {
	errs := []error{s.read(ctx)}
	for id, i := range s.meter {
		if !i.Ended() {
			found, errs = append(found, id), append(errs, instances.New(s.aws, s.identity).Terminate(ctx, id))
		}
	}
	keep := func(class, what string) bool {
		if class == s.name {
			found = append(found, what)
		}
		return class != s.name
	}
	errs = append(errs,
		templates.New(s.aws, s.identity).Prune(ctx, func(o templates.Owner) bool { return keep(o.Class, "a launch template") }),
		profiles.New(s.aws, s.identity).Prune(ctx, keep))
	return found, errors.Join(errs...)
}
