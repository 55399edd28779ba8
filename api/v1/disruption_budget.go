package v1

// Budget limits how many nodes are disrupted.
// +kubebuilder:validation:XValidation:rule="has(self.schedule) == has(self.duration)",message="schedule and duration go together; set both or neither",fieldPath=".duration"
// +kubebuilder:validation:XValidation:rule="has(self.schedule) || !has(self.timeZone)",message="timeZone applies to a schedule; add one or remove timeZone",fieldPath=".timeZone"
// +kubebuilder:validation:XValidation:rule="!has(self.duration) || self.duration.matches('[1-9]')",message="must be longer than zero",fieldPath=".duration"
// +kubebuilder:validation:XValidation:rule="!has(self.per) || self.per.matches('[1-9]')",message="must be longer than zero",fieldPath=".per"
type Budget struct {
	// How many nodes may be disrupted at once: a count such as 3, or a percentage, rounded up. Nodes that are not
	// Ready, or are leaving for any reason, count against it.
	// +kubebuilder:default="10%"
	// +kubebuilder:validation:MaxLength=9
	// +kubebuilder:validation:XValidation:rule="self.matches('^((100|[0-9]{1,2})%|[0-9]+)$')",message="use a count such as 3, or a percentage from 0% to 100%"
	// +optional
	Nodes string `json:"nodes,omitempty"`
	// Also limits the rate. With nodes 3 and per 1h, at most 3 nodes start to leave in any hour.
	// +optional
	Per Duration `json:"per,omitempty"`
	// Disrupts one zone at a time: while nodes of one zone are leaving, those of other zones wait.
	// +optional
	OneZoneAtATime bool `json:"oneZoneAtATime,omitempty"`
	// The reasons that the budget covers. Unset means all.
	// +kubebuilder:validation:MaxItems=5
	// +kubebuilder:validation:items:Enum=Empty;Underutilized;Drifted;Expired;PoolDeleted
	// +listType=set
	// +optional
	Reasons []DisruptionReason `json:"reasons,omitempty"`
	// When the budget becomes active, in cron syntax. Unset means always. At other times the budget limits
	// nothing. To allow disruption only at certain times, use windows.
	// +optional
	Schedule Schedule `json:"schedule,omitempty"`
	// How long the budget stays active each time.
	// +optional
	Duration Duration `json:"duration,omitempty"`
	// The time zone of the schedule, such as Europe/Berlin. Unset means UTC.
	// +optional
	TimeZone TimeZone `json:"timeZone,omitempty"`
}

// Window is a recurring time in which nodes may be disrupted.
// +kubebuilder:validation:XValidation:rule="self.duration.matches('[1-9]')",message="must be longer than zero",fieldPath=".duration"
type Window struct {
	// When the window opens, in cron syntax, such as "0 22 * * mon-fri".
	Schedule Schedule `json:"schedule"`
	// How long it stays open, by the local clock: 8h from 22:00 ends at 06:00, also on a night
	// when the clocks change.
	Duration Duration `json:"duration"`
	// The time zone of the schedule, such as Europe/Berlin. Unset means UTC.
	// +optional
	TimeZone TimeZone `json:"timeZone,omitempty"`
	// The reasons that the window covers. Unset means all.
	// +kubebuilder:validation:MaxItems=5
	// +kubebuilder:validation:items:Enum=Empty;Underutilized;Drifted;Expired;PoolDeleted
	// +listType=set
	// +optional
	Reasons []DisruptionReason `json:"reasons,omitempty"`
}

// Freeze is a dated period without voluntary disruption.
// +kubebuilder:validation:XValidation:rule="self.start < self.end || self.start.startsWith(self.end) && size(self.end) == 10",message="the freeze ends before it starts",fieldPath=".end"
type Freeze struct {
	// The first day, such as 2026-12-24, or the first minute, such as 2026-12-24T18:00.
	Start LocalTime `json:"start"`
	// The last day, which is included, or the minute at which the freeze is over.
	End LocalTime `json:"end"`
	// The time zone of start and end, such as Europe/Berlin. Unset means UTC.
	// +optional
	TimeZone TimeZone `json:"timeZone,omitempty"`
	// The reasons that the freeze covers. Unset means all.
	// +kubebuilder:validation:MaxItems=5
	// +kubebuilder:validation:items:Enum=Empty;Underutilized;Drifted;Expired;PoolDeleted
	// +listType=set
	// +optional
	Reasons []DisruptionReason `json:"reasons,omitempty"`
	// What the freeze is for. It is shown in the status of the nodes that the freeze blocks.
	// +kubebuilder:validation:MaxLength=200
	// +optional
	Description string `json:"description,omitempty"`
}

// Schedule is a cron expression of five fields, or a macro such as @daily.
// +kubebuilder:validation:MaxLength=200
// +kubebuilder:validation:XValidation:rule="self.matches('^(@(yearly|annually|monthly|weekly|daily|midnight|hourly)|(?i)([*?]|[0-5]?[0-9](-[0-5]?[0-9])?)(/[1-9][0-9]?)?(,([*?]|[0-5]?[0-9](-[0-5]?[0-9])?)(/[1-9][0-9]?)?)* +([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/[1-9][0-9]?)?(,([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/[1-9][0-9]?)?)* +([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/[1-9][0-9]?)?(,([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/[1-9][0-9]?)?)* +([*?]|(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(-(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))?)(/[1-9][0-9]?)?(,([*?]|(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(-(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))?)(/[1-9][0-9]?)?)* +([*?]|([0-6]|sun|mon|tue|wed|thu|fri|sat)(-([0-6]|sun|mon|tue|wed|thu|fri|sat))?)(/[1-9][0-9]?)?(,([*?]|([0-6]|sun|mon|tue|wed|thu|fri|sat)(-([0-6]|sun|mon|tue|wed|thu|fri|sat))?)(/[1-9][0-9]?)?)*)$')",message="not a cron schedule; use minute, hour, day, month and weekday (0-6 or sun-sat) as in '0 22 * * mon-fri', or a macro such as @daily"
type Schedule string

// TimeZone is a name from the IANA time zone database.
// +kubebuilder:validation:MaxLength=64
// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Z][-+/_A-Za-z0-9]*$') && self != 'Local' && timestamp('2026-01-01T00:00:00Z').getHours(self) >= 0",message="use an IANA time zone such as Europe/Berlin"
type TimeZone string

// LocalTime is a day, such as 2026-12-24, or a minute, such as 2026-12-24T18:00.
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:XValidation:rule="self.matches('^[0-9]{4}-[0-9]{2}-[0-9]{2}(T[0-9]{2}:[0-9]{2})?$') && !format.datetime().validate(self + (size(self) == 10 ? 'T00:00:00Z' : ':00Z')).hasValue()",message="use a day such as 2026-12-24, or a minute such as 2026-12-24T18:00"
type LocalTime string
