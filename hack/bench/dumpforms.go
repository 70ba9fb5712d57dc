package main

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"sigs.k8s.io/yaml"
)

// dumpForm is one way in which a cluster is dumped.
type dumpForm struct {
	title, file string
	// item formats an object as an item of a list.
	item  func(object any) string
	write func(out io.Writer, cluster *madeUpCluster, size int) error
}

var dumpForms = []dumpForm{
	{"`kubectl get -o json`, one list", "list.json", jsonItem, oneList("{\n    \"apiVersion\": \"v1\",\n    \"items\": [\n", ",\n", "\n    ],\n    \"kind\": \"List\"\n}\n")},
	{"`kubectl get -o yaml`, one list", "list.yaml", yamlItem, oneList("apiVersion: v1\nitems:\n", "", "kind: List\n")},
	{"must-gather, `tar.gz`", "must-gather.tar.gz", yamlItem, mustGather},
}

func jsonItem(object any) string {
	const indent = "        "
	text, _ := json.MarshalIndent(object, indent, "    ")
	return indent + string(text)
}

func yamlItem(object any) string {
	text, _ := yaml.Marshal([]any{object})
	return string(text)
}

func writeDump(path string, form dumpForm, size int) (*madeUpCluster, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	out, cluster := bufio.NewWriterSize(file, 1<<20), makeUpCluster(form.item)
	return cluster, errors.Join(form.write(out, cluster, size), out.Flush(), file.Close())
}

func oneList(opening, separator, closing string) func(io.Writer, *madeUpCluster, int) error {
	return func(out io.Writer, cluster *madeUpCluster, size int) error {
		for before := opening; cluster.bytes < size; {
			for _, list := range cluster.nextNamespace() {
				if _, err := io.WriteString(out, before+strings.Join(list.items, separator)); err != nil {
					return err
				}
				before = separator
			}
		}
		_, err := io.WriteString(out, closing)
		return err
	}
}

func mustGather(out io.Writer, cluster *madeUpCluster, size int) (err error) {
	compressed, _ := gzip.NewWriterLevel(out, gzip.BestSpeed)
	archive := tar.NewWriter(compressed)
	add := func(name, content string) {
		if err == nil {
			err = archive.WriteHeader(&tar.Header{Name: "must-gather/" + name, Size: int64(len(content))})
		}
		if err == nil {
			_, err = io.WriteString(archive, content)
		}
	}
	for err == nil && cluster.bytes < size {
		lists := cluster.nextNamespace()
		folder := fmt.Sprintf("namespaces/team-%d/", cluster.namespaces)
		for _, list := range lists {
			add(folder+list.path+".yaml", "---\napiVersion: v1\nitems:\n"+strings.Join(list.items, "")+"kind: List\n")
		}
		for i := range deploymentsPerNamespace {
			add(fmt.Sprintf("%spods/service-%d/main/main/logs/current.log", folder, i), cluster.log())
		}
	}
	return errors.Join(err, archive.Close(), compressed.Close())
}
