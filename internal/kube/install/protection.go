package install

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// ProtectionPolicy names the ValidatingAdmissionPolicy, and its binding, that enforce deletionProtection.
const ProtectionPolicy = "deletion-protection." + v1.Group

// deletionProtection makes the API server itself refuse to delete a protected pool, so that it
// holds for every client and while no controller runs.
func deletionProtection() []component {
	policy := &admissionv1.ValidatingAdmissionPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: ProtectionPolicy},
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			FailurePolicy: new(admissionv1.Fail),
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{
				RuleWithOperations: admissionv1.RuleWithOperations{
					Operations: []admissionv1.OperationType{admissionv1.Delete},
					Rule: admissionv1.Rule{
						APIGroups:   []string{v1.Group},
						APIVersions: []string{v1.Version},
						Resources:   []string{v1.Plural(v1.KindNodePool)},
					},
				},
			}}},
			Validations: []admissionv1.Validation{{
				Expression: "!has(oldObject.spec.deletionProtection) || !oldObject.spec.deletionProtection",
				Message:    "the pool has deletionProtection; set it to false, apply that, and then delete the pool",
				Reason:     new(metav1.StatusReasonForbidden),
			}},
		},
	}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: metav1.ObjectMeta{Name: ProtectionPolicy},
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName:        ProtectionPolicy,
			ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		},
	}
	return []component{{
		desired: policy,
		overwrite: func(installed client.Object) bool {
			installed.(*admissionv1.ValidatingAdmissionPolicy).Spec = *policy.Spec.DeepCopy()
			return true
		},
	}, {
		desired: binding,
		overwrite: func(installed client.Object) bool {
			installed.(*admissionv1.ValidatingAdmissionPolicyBinding).Spec = *binding.Spec.DeepCopy()
			return true
		},
	}}
}
