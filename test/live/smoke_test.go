// Package live is a smoke test for a real EKS cluster; see docs/testing-aws.md.
// Without the build tag live, the same steps run against the sandbox.
package live

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/controller"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/kube"
	"github.com/tenon-sh/tenon/internal/kube/identity"
)

// stepTimeout is ample for a node to start on AWS.
const stepTimeout = 10 * time.Minute

// smoke launches one node for a pod, retags it, replaces it, and removes everything.
type smoke struct {
	config   controller.Config
	nodeRole string
	// discovery is the value of karpenter.sh/discovery on the subnets and security groups.
	discovery  string
	maxDollars float64
	poll       time.Duration
	logf       func(format string, args ...any)

	// name is that of the class, the pool and the Deployment.
	name     string
	kube     client.Client
	aws      *aws.Clients
	identity aws.Identity
	meter    meter
}

func (s *smoke) connect(ctx context.Context) (err error) {
	s.name, s.aws, s.meter = "tenon-smoke-"+rand.String(6), aws.NewClients(s.config.AWS), meter{}
	if s.kube, err = kube.NewClient(s.config.Kube); err != nil {
		return err
	}
	s.identity, err = identity.Find(ctx, s.kube, s.aws, s.config.ClusterName)
	return err
}

func (s *smoke) run(ctx context.Context) (err error) {
	if err := s.connect(ctx); err != nil {
		return err
	}
	if err := s.checkSpending(ctx); err != nil {
		return err
	}
	stop, err := s.startController(ctx)
	if err != nil {
		return err
	}
	s.logf("Testing as %s in cluster %s, account %s, %s", s.name, s.identity.Name, s.identity.Account, s.identity.Region)
	// Clean-up goes on after an interrupt.
	defer func() { err = errors.Join(err, s.cleanUp(context.WithoutCancel(ctx), stop)) }()
	return s.steps(ctx)
}

// startController runs a temporary controller, which disrupts no other pool and yields to the cluster's own controller.
func (s *smoke) startController(ctx context.Context) (stop func() error, err error) {
	config, started, ended := s.config, make(chan struct{}), make(chan error, 1)
	config.Temporary, config.OnStarted = controller.NewTemporary(), func() { close(started) }
	config.Temporary.Add(s.name)
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	go func() { ended <- controller.Run(ctx, config) }()
	select {
	case <-started:
		return func() error { cancel(); return <-ended }, nil
	case err := <-ended:
		cancel()
		return nil, err
	}
}

func (s *smoke) steps(ctx context.Context) error {
	class, pool, app := s.objects()
	for _, object := range []client.Object{class, pool, app} {
		if err := s.kube.Create(ctx, object); err != nil {
			return err
		}
	}
	edit := func(change func()) error {
		before := class.DeepCopy()
		change()
		return s.kube.Patch(ctx, class, client.MergeFrom(before))
	}
	var first string
	if err := s.await(ctx, "a node runs the pod", func() (err error) { first, err = s.serving(ctx, pool, app); return err }); err != nil {
		return err
	}

	if err := edit(func() { class.Spec.Tags = map[string]string{"smoke-test": "retagged"} }); err != nil {
		return err
	}
	if err := s.await(ctx, "a new tag reaches the same instance", func() error {
		if s.meter[first].Tags["smoke-test"] == "" {
			return fmt.Errorf("%s does not have it", first)
		}
		return nil
	}); err != nil {
		return err
	}

	if err := edit(func() { class.Spec.BlockDeviceMappings[0].EBS.VolumeSize = new(resource.MustParse("21Gi")) }); err != nil {
		return err
	}
	return s.await(ctx, "a larger disk replaces the node", func() error {
		id, err := s.serving(ctx, pool, app)
		if err == nil && (id == first || !s.meter[first].Ended()) {
			return fmt.Errorf("%s still runs", first)
		}
		return err
	})
}

// serving returns the pool's one instance, once the pod is available on it.
func (s *smoke) serving(ctx context.Context, pool *v1.NodePool, app *appsv1.Deployment) (string, error) {
	var claims v1.NodeClaimList
	if err := errors.Join(
		s.kube.Get(ctx, client.ObjectKeyFromObject(pool), pool), s.kube.Get(ctx, client.ObjectKeyFromObject(app), app),
		s.kube.List(ctx, &claims, client.MatchingLabels{v1.LabelNodePool: s.name}),
	); err != nil {
		return "", err
	}
	if len(claims.Items) == 1 && claims.Items[0].Reached(v1.ConditionInitialized) && app.Status.AvailableReplicas == 1 {
		return claims.Items[0].Status.Instance.ID, nil
	}
	state := fmt.Sprintf("%d claims, %d pods available", len(claims.Items), app.Status.AvailableReplicas)
	for _, kind := range []string{v1.ConditionReady, v1.ConditionStalled} {
		if c := meta.FindStatusCondition(pool.Status.Conditions, kind); c != nil {
			state += fmt.Sprintf("; %s=%s %s", kind, c.Status, c.Message)
		}
	}
	return "", errors.New(state)
}

// await waits for check to pass, and gives up as soon as the cap is in sight.
func (s *smoke) await(ctx context.Context, what string, check func() error) error {
	s.logf("Waiting until %s", what)
	for deadline := time.Now().Add(stepTimeout); ; time.Sleep(s.poll) {
		err := check()
		if spending := s.checkSpending(ctx); spending != nil || err == nil {
			return spending
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("waited %s until %s: %w", stepTimeout, what, err)
		}
	}
}

// objects keep to themselves: the taint keeps the cluster's workloads off the node, and the selector keeps the pod on it.
func (s *smoke) objects() (*v1.EC2NodeClass, *v1.NodePool, *appsv1.Deployment) {
	named, discovery := metav1.ObjectMeta{Name: s.name}, map[string]string{"karpenter.sh/discovery": s.discovery}
	class := &v1.EC2NodeClass{ObjectMeta: named, Spec: v1.EC2NodeClassSpec{
		Role:                       s.nodeRole,
		AMISelectorTerms:           []v1.AMISelectorTerm{{Alias: "al2023@latest"}},
		SubnetSelectorTerms:        []v1.SubnetSelectorTerm{{Tags: discovery}},
		SecurityGroupSelectorTerms: []v1.SecurityGroupSelectorTerm{{Tags: discovery}},
		BlockDeviceMappings: []v1.BlockDeviceMapping{{
			DeviceName: "/dev/xvda", EBS: v1.BlockDevice{VolumeSize: new(resource.MustParse("20Gi")), VolumeType: "gp3", Encrypted: new(true)},
		}},
	}}
	pool := &v1.NodePool{ObjectMeta: named, Spec: v1.NodePoolSpec{
		Limits:  corev1.ResourceList{v1.ResourceNodes: resource.MustParse("1")},
		Rollout: v1.Rollout{Strategy: v1.StrategyImmediate, StartDelay: "0s"},
		Template: v1.NodeTemplate{Spec: v1.NodeTemplateSpec{
			NodeClassRef: v1.NodeClassReference{Name: s.name},
			Taints:       []v1.Taint{{Key: s.name, Effect: corev1.TaintEffectNoSchedule}},
			Requirements: []v1.Requirement{
				{Key: corev1.LabelInstanceTypeStable, Operator: v1.OpIn, Values: []string{instanceType}},
				{Key: v1.LabelCapacityType, Operator: v1.OpIn, Values: []string{v1.CapacityOnDemand}},
			},
		}},
	}}
	labels := map[string]string{"app": s.name}
	app := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: s.name}, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
			NodeSelector: map[string]string{v1.LabelNodePool: s.name},
			Tolerations:  []corev1.Toleration{{Key: s.name, Operator: corev1.TolerationOpExists}},
			Containers:   []corev1.Container{{Name: "pause", Image: "registry.k8s.io/pause:3.10"}},
		}},
	}}
	return class, pool, app
}
