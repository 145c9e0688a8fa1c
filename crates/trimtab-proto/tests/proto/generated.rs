use std::path::Path;
use std::{env, fs};

#[test]
fn the_generated_code_is_up_to_date() {
    let (root, fresh) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir().unwrap());
    let mut compiler = protox::Compiler::new([root.join("proto")]).unwrap();
    compiler.include_source_info(true).open_file("trimtab/v1/manager.proto").unwrap();
    fs::write(fresh.path().join("descriptors.binpb"), compiler.encode_file_descriptor_set()).unwrap();
    let generator = tonic_prost_build::configure().build_transport(false).btree_map(".").out_dir(fresh.path());
    generator.compile_fds(compiler.file_descriptor_set()).unwrap();

    for name in ["descriptors.binpb", "trimtab.v1.rs"] {
        let (committed, expected) = (root.join("src/generated").join(name), fs::read(fresh.path().join(name)).unwrap());
        if env::var_os("TRIMTAB_REGENERATE").is_some() {
            fs::write(&committed, &expected).unwrap();
        }
        assert!(fs::read(committed).unwrap() == expected, "{name} is stale: run this test with TRIMTAB_REGENERATE=1");
    }
}
