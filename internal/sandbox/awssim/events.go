package awssim

import (
	"net/http"
	"time"
)

// Reclaim interrupts a spot instance: it sends the warning, and terminates the instance after the
// notice, which AWS sets at two minutes. With no notice there is no warning.
// For an instance in a reservation it sends the reservation's form of the warning.
func (c *Cloud) Reclaim(id string, notice time.Duration) error {
	return c.withInstance(id, func(i *Instance) {
		kind := "EC2 Spot Instance Interruption Warning"
		if i.ReservationID != "" {
			kind = "EC2 Capacity Reservation Instance Interruption Warning"
		}
		if notice > 0 {
			// The ARN is irregular, as in real warnings: it has the zone and no account.
			c.emit("aws.ec2", kind, []string{"arn:aws:ec2:" + i.Zone + ":instance/" + id}, object{"instance-id": id, "instance-action": "terminate"})
		}
		c.after(notice, func() { c.terminate(i, "Server.SpotInstanceTermination") })
	})
}

// RecommendRebalance advises that a spot instance is at risk. The instance keeps running.
func (c *Cloud) RecommendRebalance(id string) error {
	return c.withInstance(id, func(*Instance) {
		c.emit("aws.ec2", "EC2 Instance Rebalance Recommendation", []string{c.arn("ec2", "instance/"+id)}, object{"instance-id": id})
	})
}

// ScheduleRetirement announces through AWS Health that instances, known here or not, retire at a time, and stops them then.
func (c *Cloud) ScheduleRetirement(at time.Time, ids ...string) {
	defer c.lock()()
	c.emit("aws.health", "AWS Health Event", ids, object{
		"service": "EC2", "eventTypeCategory": "scheduledChange", "eventTypeCode": "AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED",
		"statusCode": "upcoming", "startTime": at.UTC().Format(http.TimeFormat),
		"affectedEntities": each(ids, func(id string) object { return object{"entityValue": id} }),
	})
	c.after(at.Sub(c.now), func() {
		for _, id := range ids {
			if i := c.instances[id]; i != nil {
				c.stop(i, "Server.ScheduledStop")
			}
		}
	})
}

func (c *Cloud) emitState(i *Instance) {
	c.emit("aws.ec2", "EC2 Instance State-change Notification", []string{c.arn("ec2", "instance/"+i.ID)}, object{"instance-id": i.ID, "state": i.State})
}

func (c *Cloud) emit(source, kind string, resources []string, detail object) {
	c.enqueue(toJSON(object{
		"version": "0", "id": c.newID("event"), "detail-type": kind, "source": source, "account": c.account,
		"time": c.now.UTC().Format(time.RFC3339), "region": Region, "resources": resources, "detail": detail,
	}))
}
