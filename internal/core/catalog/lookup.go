package catalog

// TypeNamed returns the type that has the name, or nil.
func TypeNamed(types []*InstanceType, name string) *InstanceType {
	for _, t := range types {
		if t.Shape.Name == name {
			return t
		}
	}
	return nil
}

// AgreesWith reports whether the offering has no other value for any of the labels.
func (o Offering) AgreesWith(labels map[string]string) bool {
	for key, value := range labels {
		if offered, ok := o.Labels[key]; ok && offered != value {
			return false
		}
	}
	return true
}
