format: 1
datasets:
  real:
    recipe:
      step: ingest
      command: dla ingest scans
      parameters:
        sources: [scans]
        name: real
        format: null
        document: null
        map: {}
        prelabel: null
        replace: false
        dpi: 150
        pages: null
        frame: null
      inputs: {}
    classes: [text, title]
    splits:
      train:
        pages: 1
        labelled: 1
        blocks: {text: 4, title: 1}
        hash: e25914d90c71aa57
      val:
        pages: 1
        labelled: 1
        blocks: {text: 3, title: 1}
        hash: 60cf2da8a9d74a4f
      test:
        pages: 1
        labelled: 1
        blocks: {text: 4, title: 1}
        hash: 720ad470d2a89a11
    hash: a41176a8f5b4066f
    pages: datasets/real/pages-a41176a8f5.jsonl
    folders: [datasets/real/images-5bca9a3510]
    summary:
      class_ids: {}
      classes_by_source:
        scans: [text, title]
  synth:
    recipe:
      step: synth
      command: dla synth real:train --engine bestfit --split median --sample shuffle --candidates 100 --max-small 15 --small-share
        1.0 --margin 0.015 --gap 0.008 -n 1 --size 128 --seed 0 --name synth
      parameters: {engine: bestfit, split: median, sample: shuffle, candidates: 100, max_small: 15, small_below: null, small_share: 1.0,
        threshold: null, margin: 0.015, gap: 0.008, n: 1, size: 128}
      seed: 0
      inputs: {'real:train': e25914d90c71aa57}
    classes: [text, title]
    splits:
      train:
        pages: 1
        labelled: 1
        blocks: {text: 4, title: 1}
        hash: 5b1f79dac935ee6c
    hash: 5b1f79dac935ee6c
    pages: datasets/synth/pages-5b1f79dac9.jsonl
    folders: [datasets/synth/images-98e20803a0]
    sheet: datasets/synth/images-98e20803a0/sheet.jpg
    summary: {pages: 1, cover: 0.3255, blocks_per_page: 5.0, source_pages: 1, source_blocks: 5}
  scene:
    recipe:
      step: augment
      command: dla augment real:train --preset scene -n 1 --size 160 --seed 0 --name scene
      parameters:
        preset: scene
        n: 1
        size: 160
        config:
          elastic:
            chance: 0.5
            amount: [0.002, 0.012]
            length: [0.25, 0.6]
          grid:
            chance: 0.3
            amount: [0.001, 0.005]
            length: [0.3, 0.8]
          barrel:
            chance: 0.4
            strength: [-0.06, 0.08]
          wave:
            chance: 0.4
            amount: [0.001, 0.006]
            length: [0.45, 1.2]
          swirl:
            chance: 0.25
            degrees: [-4.0, 4.0]
          curl:
            chance: 0.4
            amount: [0.008, 0.035]
            reach: [0.15, 0.4]
            side: [-1.0, 1.0]
          flip_horizontal: {chance: 0.0}
          flip_vertical: {chance: 0.0}
          scale:
            chance: 0.5
            x: [0.92, 1.04]
            y: [0.92, 1.04]
          shear:
            chance: 0.3
            x: [-3.0, 3.0]
            y: [-3.0, 3.0]
          rotation:
            chance: 0.8
            degrees: [-18.0, 18.0]
          perspective:
            chance: 0.85
            x: [-0.25, 0.25]
            y: [-0.25, 0.25]
          frame:
            chance: 1.0
            aspect: [0.66, 0.8]
            margin: [0.0, 0.08]
          close_up:
            chance: 0.45
            crop: [0.0, 1.0]
          bleed:
            chance: 0.15
            strength: [0.05, 0.22]
          stains:
            chance: 0.0
            strength: [0.08, 0.3]
            cover: [0.02, 0.2]
          paper:
            chance: 0.8
            age: [0.0, 0.8]
            fade: [0.02, 0.25]
          background:
            chance: 1.0
            clutter: [0.0, 4.0]
            kinds: [wood, cloth, stone, plain]
          book:
            chance: 0.3
            strength: [0.15, 0.6]
          shadow:
            chance: 0.45
            strength: [0.15, 0.5]
            softness: [0.005, 0.05]
          light:
            chance: 0.95
            exposure: [0.62, 1.1]
            uneven: [0.05, 0.4]
            warmth: [-0.08, 0.12]
          blur:
            chance: 0.6
            sigma: [0.3, 1.1]
          noise:
            chance: 0.8
            sigma: [1.0, 6.0]
          speckle:
            chance: 0.0
            count: [30.0, 600.0]
          binarise:
            chance: 0.0
            threshold: [0.52, 0.68]
          jpeg:
            chance: 1.0
            quality: [45.0, 92.0]
          review: {min_kept: 0.9, min_print: 5.0, min_scale: 0.5}
      seed: 0
      inputs: {'real:train': e25914d90c71aa57}
    classes: [text, title]
    splits:
      train:
        pages: 1
        labelled: 1
        blocks: {text: 4, title: 1}
        hash: fc0da191dbfa9112
    hash: fc0da191dbfa9112
    pages: datasets/scene/pages-fc0da191db.jsonl
    folders: [datasets/scene/images-9b72188fbf]
    sheet: datasets/scene/images-9b72188fbf/sheet.jpg
    summary:
      sources: 1
      rejected: {fold: 0, crossing: 0, lost_block: 0, small_print: 0}
  ordered:
    recipe:
      step: order
      command: dla order --on real:test --method flow --headers keep --name ordered
      parameters: {method: flow, direction: null, headers: keep}
      inputs: {'real:test': 720ad470d2a89a11}
    classes: [text, title]
    splits:
      test:
        pages: 1
        labelled: 1
        blocks: {text: 4, title: 1}
        hash: 6d2ace9c16cf88bd
    hash: 6d2ace9c16cf88bd
    pages: datasets/ordered/pages-6d2ace9c16.jsonl
    folders: [datasets/real/images-5bca9a3510]
    summary: {}
models:
  tiny:
    recipe:
      step: train
      command: dla train --name tiny
      parameters: {}
      seed: 0
      inputs: {'synth:train': 5b1f79dac935ee6c, 'real:train': e25914d90c71aa57, 'real:val': 60cf2da8a9d74a4f}
    task: aabb
    classes: [title, text]
    file: models/tiny.pt
    hash: 9406be88687db3b8
    summary: {}
evaluations:
- recipe:
    step: eval
    command: dla eval tiny --on real:test --geometry box
    parameters:
      geometry: box
      map: {}
      min_score: 0.25
      refine: true
      pages: 1
    inputs: {'real:test': 720ad470d2a89a11}
  model: tiny
  'on': real:test
  held_out: true
  classes: [text, title]
  scores: {precision: 1.0, recall: 1.0, map50: 1.0, map75: 0.845297, map50_95: 0.716213}
exports: []
