# produce-to-unmanaged, partitions-missing and cluster-secret-missing, for OPA to be timed on.
package system

spec := input.request.object.spec

managed(topic) if object.get(topic, "managed", true)

cluster_of(topic) := topic.cluster

cluster_of(topic) := "default" if {
	not topic.cluster
	not topic.bootstrapServers
	managed(topic)
}

read_only contains topic.id if {
	some topic in spec.topics
	not managed(topic)
}

denials contains sprintf("%s produces to %s [produce-to-unmanaged]", [streamlet.name, id]) if {
	some streamlet in spec.streamlets
	some id in streamlet.outlets
	read_only[id]
}

denials contains sprintf("no Secret for %s [cluster-secret-missing]", [name]) if {
	some topic in spec.topics
	name := cluster_of(topic)
	not data.clusters[name]
}

partitions_settled(topic) if data.clusters[cluster_of(topic)].partitions

partitions_settled(topic) if {
	name := cluster_of(topic)
	not data.clusters[name]
}

denials contains sprintf("%s has no partitions [partitions-missing]", [topic.id]) if {
	some topic in spec.topics
	not topic.partitions
	managed(topic)
	not partitions_settled(topic)
}

main := {
	"apiVersion": "admission.k8s.io/v1",
	"kind": "AdmissionReview",
	"response": {
		"uid": input.request.uid,
		"allowed": count(denials) == 0,
		"status": {"message": concat("\n", denials)},
	},
}
