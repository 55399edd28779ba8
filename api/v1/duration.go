package v1

import "time"

// Duration is whole hours, minutes and seconds, such as 90s or 1h30m. It is stored as written.
// +kubebuilder:validation:Pattern=`^([0-9]{1,6}(h|m|s)){1,3}$`
// +kubebuilder:validation:MaxLength=21
type Duration string

// Or returns the duration, or fallback where it is unset.
func (d Duration) Or(fallback time.Duration) time.Duration {
	if v, err := time.ParseDuration(string(d)); err == nil {
		return v
	}
	return fallback
}

// DurationOrNever is a duration such as 90s or 1h30m, or Never. It is stored as written.
// +kubebuilder:validation:Pattern=`^(([0-9]{1,6}(h|m|s)){1,3}|Never)$`
// +kubebuilder:validation:MaxLength=21
type DurationOrNever string

// Never turns off what a DurationOrNever times.
const Never DurationOrNever = "Never"

// Value returns the duration, or false where it is Never or unset.
func (d DurationOrNever) Value() (time.Duration, bool) {
	v, err := time.ParseDuration(string(d))
	return v, err == nil
}
