package standin

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/test/simulation/sim/agenda"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

// Kubernetes' own defaults.
const (
	firstJobBackoff   = 10 * time.Second
	lastJobBackoff    = 10 * time.Minute
	keptSucceededJobs = 3
	keptFailedJobs    = 1
)

type jobs struct {
	w     apiserver.Writer
	queue *agenda.Queue[key]
	// counted holds the pods that are in their Job's status, as the real controller's finalizers tell.
	counted sets.Set[types.UID]
	retryAt map[types.UID]time.Time
}

func startJobs(s *apiserver.Store, a *agenda.Agenda) {
	c := &jobs{w: s.As("job-controller"), counted: sets.New[types.UID](), retryAt: map[types.UID]time.Time{}}
	c.queue = control(s, a, "Job", c.sync)
}

func (c *jobs) sync(stored *batchv1.Job) {
	job := apiserver.Shallow(stored)
	if len(job.Status.Conditions) == 0 {
		c.run(job)
	}
	if !reflect.DeepEqual(job.Status, stored.Status) {
		c.w.Update(job)
	}
	if ttl := job.Spec.TTLSecondsAfterFinished; ttl != nil && len(job.Status.Conditions) > 0 {
		expiry := job.Status.Conditions[0].LastTransitionTime.Add(time.Duration(*ttl) * time.Second)
		if expiry.After(time.Now()) {
			c.queue.AddAt(client.ObjectKeyFromObject(job), expiry)
		} else {
			c.w.Delete(job, nil)
		}
	}
}

// run counts the pods that have ended, a deleted one as failed, and starts more or ends the Job.
func (c *jobs) run(job *batchv1.Job) {
	status := &job.Status
	status.StartTime = cmp.Or(status.StartTime, new(apiserver.Now()))
	pods := apiserver.Owned[*corev1.Pod](c.w.Store, job)
	for _, pod := range pods {
		if apiserver.Active(pod) || c.counted.Has(pod.UID) {
			continue
		}
		c.counted.Insert(pod.UID)
		if pod.Status.Phase == corev1.PodSucceeded {
			status.Succeeded++
			continue
		}
		c.retryAt[job.UID] = time.Now().Add(backoff(firstJobBackoff, lastJobBackoff, status.Failed))
		status.Failed++
	}
	active := only(pods, apiserver.Active)
	status.Active = int32(len(active))
	left := *cmp.Or(job.Spec.Completions, job.Spec.Parallelism) - status.Succeeded
	end := func(kind batchv1.JobConditionType) {
		status.Conditions = []batchv1.JobCondition{{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: apiserver.Now()}}
		status.Active = 0
	}
	switch {
	case left <= 0:
		end(batchv1.JobComplete)
		status.CompletionTime = new(apiserver.Now())
	case status.Failed > *job.Spec.BackoffLimit:
		end(batchv1.JobFailed)
		for _, pod := range active {
			c.w.Delete(pod, nil)
		}
	case c.retryAt[job.UID].After(time.Now()):
		c.queue.AddAt(client.ObjectKeyFromObject(job), c.retryAt[job.UID])
	default:
		for range min(left, *job.Spec.Parallelism) - status.Active {
			pod := newPod(job, batchv1.SchemeGroupVersion.WithKind("Job"), &job.Spec.Template)
			pod.Labels = with(pod.Labels, batchv1.JobNameLabel, job.Name)
			pod.Labels[batchv1.ControllerUidLabel] = string(job.UID)
			c.w.Create(pod)
		}
	}
}

// backoff doubles first once for each earlier failure, up to last.
func backoff(first, last time.Duration, failures int32) time.Duration {
	for ; failures > 0 && first < last; failures-- {
		first *= 2
	}
	return min(first, last)
}

type cronJobs struct {
	w     apiserver.Writer
	queue *agenda.Queue[key]
}

func startCronJobs(s *apiserver.Store, a *agenda.Agenda) {
	c := &cronJobs{w: s.As("cronjob-controller")}
	c.queue = control(s, a, "CronJob", c.sync)
}

func (c *cronJobs) sync(cronJob *batchv1.CronJob) {
	c.prune(cronJob, batchv1.JobComplete, *cmp.Or(cronJob.Spec.SuccessfulJobsHistoryLimit, new(int32(keptSucceededJobs))))
	c.prune(cronJob, batchv1.JobFailed, *cmp.Or(cronJob.Spec.FailedJobsHistoryLimit, new(int32(keptFailedJobs))))
	if cronJob.Spec.Suspend != nil && *cronJob.Spec.Suspend {
		return
	}
	schedule, err := cron.ParseStandard(cronJob.Spec.Schedule)
	if err != nil {
		panic(fmt.Sprintf("CronJob %s: %v", cronJob.Name, err))
	}
	due := schedule.Next(cmp.Or(cronJob.Status.LastScheduleTime, &cronJob.CreationTimestamp).UTC())
	if due.After(time.Now()) {
		c.queue.AddAt(client.ObjectKeyFromObject(cronJob), due)
		return
	}
	template := cronJob.Spec.JobTemplate.DeepCopy()
	c.w.Create(&batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cronJob.Namespace, Name: fmt.Sprintf("%s-%d", cronJob.Name, due.Unix()/60), Labels: template.Labels,
			OwnerReferences: ownedBy(cronJob, batchv1.SchemeGroupVersion.WithKind("CronJob")),
		},
		Spec: template.Spec,
	})
	cronJob = apiserver.Shallow(cronJob)
	cronJob.Status.LastScheduleTime = new(apiserver.Now())
	c.w.Update(cronJob)
}

// prune deletes the oldest Jobs that ended in one way. Their names sort by time.
func (c *cronJobs) prune(cronJob *batchv1.CronJob, outcome batchv1.JobConditionType, kept int32) {
	ended := only(apiserver.Owned[*batchv1.Job](c.w.Store, cronJob), func(job *batchv1.Job) bool {
		return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == outcome })
	})
	for _, job := range ended[:max(0, len(ended)-int(kept))] {
		c.w.Delete(job, nil)
	}
}
