//! Any OpenAPI file compiles to an index that loads and answers every question. Any other bytes are refused calmly.

use std::collections::BTreeSet;

use sallyport_catalog::{Index, Service};

const DESCRIPTION_BYTES: usize = 2000;

pub fn check(bytes: &[u8]) {
    if let Ok(index) = Index::from_bytes(bytes) {
        reload(&index);
    }
    let (compiled, report) = Index::compile(&[(Service::Core, bytes.to_vec())]);
    let index = reload(&compiled);
    let operations = index.search("", None, None);
    assert!(report.unreadable.is_empty() || operations.is_empty());

    for &id in &operations {
        let label = index.label(id);
        let path: Vec<_> = label.split('/').skip(2).map(str::to_owned).collect();
        assert!(
            index.route(&path).contains(&id),
            "{label} does not route to itself"
        );

        let hits = index.search(&label, None, None);
        assert_eq!(
            BTreeSet::from_iter(&hits).len(),
            hits.len(),
            "an operation is found twice"
        );
        assert!(hits.iter().all(|hit| *hit < operations.len()));

        assert!(index.describe(id, 3, DESCRIPTION_BYTES).len() <= DESCRIPTION_BYTES);
        assert_eq!(index.property_paths(id), compiled.property_paths(id));
        assert_eq!(index.keys(id), compiled.keys(id));
    }
}

fn reload(index: &Index) -> Index {
    let saved = postcard::to_allocvec(index).expect("an index can be saved");
    let loaded = Index::from_bytes(&saved).expect("a saved index loads");
    assert_eq!(postcard::to_allocvec(&loaded).ok(), Some(saved));
    loaded
}
